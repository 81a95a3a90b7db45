package topology

import (
	"fmt"
	"slices"

	"weir/changelog"
	"weir/internal/operator"
	"weir/internal/operator/aggregate"
)

// noteFormer lists the layouts of aggregates that a commit's live blocks have, beside the plan's.
func (t *Task) noteFormer(c changelog.Commit, blocks []changelog.Live) {
	t.former = slices.Clone(c.Former)
	for _, s := range t.states {
		_, translates := s.State.(operator.Translating)
		shape, had, _ := c.ShapeWith(s.name)
		if old := shape.Steps[s.name]; translates && had && !t.plan.fits(t.plan.step(s.name), old) {
			t.former = append(t.former, changelog.Former{Step: s.name, Fingerprint: old.Fingerprint, Until: c.Sequence})
		}
	}
	t.former = slices.DeleteFunc(t.former, func(f changelog.Former) bool {
		return !slices.ContainsFunc(blocks, func(b changelog.Live) bool {
			return b.Bucket.Step == f.Step && b.Sequence <= f.Until
		})
	})
}

// readEarlier tells a step how to translate those blocks.
func (t *Task) readEarlier(s *stepState) error {
	translating, is := s.State.(operator.Translating)
	if !is {
		return nil
	}
	var earlier []aggregate.Earlier
	layouts := []aggregate.Layout{t.plan.step(s.name).layout}
	for _, f := range slices.Backward(t.former) {
		if f.Step != s.name {
			continue
		}
		layout, err := t.layoutUnder(s.name, f.Fingerprint)
		if err != nil {
			return err
		}
		layouts = slices.Insert(layouts, 0, layout)
		translation := aggregate.NewTranslation(layouts...)
		earlier = slices.Insert(earlier, 0, aggregate.Earlier{Until: f.Until, Translation: translation})
	}
	translating.ReadEarlier(earlier)
	return nil
}

func (t *Task) layoutUnder(step, fingerprint string) (aggregate.Layout, error) {
	text, known := t.history.Layouts[step][fingerprint]
	if !known {
		return aggregate.Layout{}, fmt.Errorf("the record was written for another definition of %s", step)
	}
	return aggregate.ParseLayout(text)
}

// translate makes the data of a shuffle record fit the step as it is now.
//
// An aggregate that was removed and added again may so get rows from before that. They lie in windows where it is null.
func (t *Task) translate(s *stepState, fingerprint string, data []byte) ([]byte, error) {
	layout, err := t.layoutUnder(s.name, fingerprint)
	if err != nil {
		return nil, err
	}
	return s.State.(operator.Translating).Translate(data, aggregate.NewTranslation(layout, t.plan.step(s.name).layout))
}
