package container

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
)

type podSpec struct {
	InitContainers []podContainer `yaml:"initContainers"`
	Containers     []podContainer
}

type podContainer struct {
	Args []string
	Env  []struct {
		Name      string
		ValueFrom struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	ReadinessProbe struct {
		HTTPGet struct{ Path string } `yaml:"httpGet"`
	} `yaml:"readinessProbe"`
}

// in gives the container as the kubelet would start it in the named pod.
func (c podContainer) in(pod string) spec {
	variables := []string{"$(KAFKA_BROKERS)", os.Getenv("WEIR_TEST_BROKERS")}
	for _, v := range c.Env {
		if v.ValueFrom.FieldRef.FieldPath == "metadata.name" {
			variables = append(variables, "$("+v.Name+")", pod)
		}
	}
	s := spec{volume: pod}
	for _, arg := range c.Args {
		s.args = append(s.args, strings.NewReplacer(variables...).Replace(arg))
	}
	return s
}

// The test plays the StatefulSet's controller: it replaces the pods from the last to the first,
// each only once the one before passes the manifest's readiness probe.
func TestRollingUpdateOfTheAppFile(t *testing.T) {
	w := newWorld(t)
	manifest, err := os.ReadFile("../../docker/kubernetes/statefulset.yaml")
	w.must(err)
	var set struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	w.must(yaml.Unmarshal(manifest, &set))
	check, weir := set.Spec.Template.Spec.InitContainers[0], set.Spec.Template.Spec.Containers[0]

	create := func(ordinal int) *box {
		name := fmt.Sprint("weir-", ordinal)
		w.start(check.in(name)).requireExit(0)
		pod := w.start(weir.in(name))
		pod.awaitAnswer(weir.ReadinessProbe.HTTPGet.Path)
		pod.awaitLog("instance=" + name)
		return pod
	}
	pods := []*box{create(0), create(1)}
	pods[0].awaitLaterPanes()

	w.setApp(strings.Replace(appText, "tumbling: 500ms", "tumbling: 2s", 1))
	w.start(check.in("weir-1")).requireExit(1)

	w.setApp(strings.Replace(appText, "value >= 0", "value >= 100", 1))
	for _, ordinal := range []int{1, 0} {
		pods[ordinal].stop()
		pods[ordinal] = create(ordinal)
	}
	newFileOnly := time.Now().Add(time.Second).UTC().Format(time.RFC3339Nano)
	for _, pod := range pods {
		pod.awaitAnswer("/readyz")
		pod.awaitLaterPanes()
	}
	w.generator.stop()
	pods[0].requireExactAudit("--from", newFileOnly)
}
