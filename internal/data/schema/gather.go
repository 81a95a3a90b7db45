package schema

import "weir/internal/data/row"

// Finder asks a registry.
type Finder func(ID) (Answer, error)

// Gather adds the schemas that one part of some records needs. If one of those cannot be used,
// unreadable is the record that names it. A nil encoding needs none.
func (k Known) Gather(
	e *Encoding, part func(*row.Record) Message, records []row.Record, find Finder,
) (unreadable *row.Record, err error) {
	if e == nil {
		return nil, nil
	}
	var last Message
	for i := range records {
		message := part(&records[i])
		if message.SharesID(last) {
			continue
		}
		last = message
		id, needed := e.NeededID(message)
		if !needed {
			continue
		}
		answer, asked := k[id]
		if !asked {
			answer, err = find(id)
			if err != nil {
				return nil, err
			}
			k[id] = answer
		}
		if err := e.Check(answer); err != nil {
			return &records[i], err
		}
	}
	return nil, nil
}
