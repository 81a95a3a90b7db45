package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"gopkg.in/yaml.v3"

	"weir/internal/kafka/broker"
	"weir/internal/service/cli"
)

const docker = "../../docker/"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"weir": func() { os.Exit(cli.Main()) }})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func template(t *testing.T, flags ...string) *exec.Cmd {
	helm := os.Getenv("WEIR_TEST_HELM")
	if helm == "" {
		t.Skip("needs Helm; run `make test-helm`")
	}
	return exec.CommandContext(t.Context(), helm, append([]string{"template", "weir", docker + "helm"}, flags...)...)
}

// render returns the chart's objects by their kinds.
func render(t *testing.T, flags ...string) map[string]*yaml.Node {
	cmd := template(t, flags...)
	cmd.Stderr = t.Output()
	printed, err := cmd.Output()
	must(t, err)
	objects := map[string]*yaml.Node{}
	for documents := yaml.NewDecoder(bytes.NewReader(printed)); ; {
		var object yaml.Node
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		var header struct{ Kind string }
		must(t, object.Decode(&header))
		objects[header.Kind] = &object
	}
}

type fieldRef struct {
	FieldRef struct {
		FieldPath string `yaml:"fieldPath"`
	} `yaml:"fieldRef"`
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   fieldRef `yaml:"valueFrom"`
	}
}

type podTemplate struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		InitContainers []container `yaml:"initContainers"`
		Containers     []container
		Volumes        []struct {
			DownwardAPI struct {
				Items []struct {
					Path string
					Of   fieldRef `yaml:",inline"`
				}
			} `yaml:"downwardAPI"`
		}
	}
}

// pod does what a kubelet would, with processes for containers and directories for volumes.
type pod struct {
	*testing.T
	podTemplate
	appDir, stateDir string
}

// newPod renders the chart for a broker of its own, which has the topic.
func newPod(t *testing.T, topic string, flags ...string) pod {
	b, err := broker.Start(0)
	must(t, err)
	t.Cleanup(b.Close)
	must(t, b.CreateTopic(topic, 1))
	var set struct {
		Spec struct{ Template podTemplate }
	}
	must(t, render(t, append(flags, "--set", "brokers="+b.Addresses()[0])...)["StatefulSet"].Decode(&set))
	p := pod{T: t, podTemplate: set.Spec.Template, appDir: t.TempDir(), stateDir: t.TempDir()}
	for _, volume := range p.Spec.Volumes {
		for _, item := range volume.DownwardAPI.Items {
			must(t, os.WriteFile(filepath.Join(p.appDir, item.Path), []byte(p.field(item.Of)), 0o600))
		}
	}
	return p
}

func (p pod) field(of fieldRef) string {
	fields := map[string]string{"metadata.name": "weir-0"}
	for name, value := range p.Metadata.Annotations {
		fields["metadata.annotations['"+name+"']"] = value
	}
	return fields[of.FieldRef.FieldPath]
}

// run requires a container to succeed, and to print the phrases.
func (p pod) run(c container, moreArgs []string, phrases ...string) {
	p.Helper()
	cmd := exec.CommandContext(p.Context(), "weir")
	replaced := []string{"/etc/weir", p.appDir, "/var/lib/weir", p.stateDir}
	for _, v := range c.Env {
		value := v.Value + p.field(v.ValueFrom)
		cmd.Env = append(cmd.Env, v.Name+"="+value)
		replaced = append(replaced, "$("+v.Name+")", value)
	}
	for _, arg := range append(c.Args, moreArgs...) {
		cmd.Args = append(cmd.Args, strings.NewReplacer(replaced...).Replace(arg))
	}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(printed), phrase) {
			p.Errorf("%s did not print %q:\n%s", cmd, phrase, printed)
		}
	}
}

var drain = []string{"--drain", "--http=off"}

func TestTheDefaultAppPassesItsCheckAndRuns(t *testing.T) {
	p := newPod(t, "events")
	p.run(p.Spec.InitContainers[0], nil, "country-activity.heartbeats")
	p.run(p.Spec.Containers[0], drain, "instance=weir-0")
	if app := read(t, p.appDir+"/app.yaml"); !strings.Contains(app, "\ntakeover: 1s\nstandby: true\n") {
		t.Errorf("the app lacks a takeover or a standby:\n%s", app)
	}
}

func TestAnAppAndItsFilesArriveAsTheyAre(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{
		"app.yaml":           read(t, "../../configs/unpaid-orders.yaml") + "# {{ .Release.Name }} $(POD_NAME) é\n",
		"unpaid-orders.star": read(t, "../../configs/unpaid-orders.star"),
		"odd.txt":            "\ufeff  a\t\"b\" \\ '\r\n---\r\n\u0085😀\n\n",
	}
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	p := newPod(t, "order-events",
		"--set-file", "app="+dir+"/app.yaml",
		"--set-file", `files.unpaid-orders\.star=`+dir+"/unpaid-orders.star",
		"--set-file", `files.odd\.txt=`+dir+"/odd.txt",
	)
	for name, want := range files {
		if got := read(t, filepath.Join(p.appDir, name)); got != want {
			t.Errorf("%s arrived as %q", name, got)
		}
	}
	p.run(p.Spec.InitContainers[0], nil)
}

func TestVariablesReachTheApp(t *testing.T) {
	p := newPod(t, "clicks", "--set", "env[0].name=INPUT_TOPIC,env[0].value=clicks")
	p.run(p.Spec.InitContainers[0], nil, "clicks")
}

func TestBadValuesAreRefused(t *testing.T) {
	large := filepath.Join(t.TempDir(), "large")
	must(t, os.WriteFile(large, make([]byte, 200<<10), 0o600))
	for flag, want := range map[string]string{
		"--set=replicaCount=3":            "replicaCount",
		"--set=brokers=":                  "brokers",
		"--set=files.a/b=c":               "a/b",
		`--set=files.app\.yaml=c`:         "--set-file app=FILE",
		"--set-file=files.large=" + large: "more than 200 KiB",
	} {
		printed, err := template(t, flag).CombinedOutput()
		if err == nil || !strings.Contains(string(printed), want) {
			t.Errorf("%s gave %v, and not %q:\n%.500s", flag, err, want, printed)
		}
	}
}

// leaves lists the scalars of a document, or the mappings that are empty, by their paths.
func leaves(into map[string]string, path string, n *yaml.Node) map[string]string {
	switch {
	case n.Kind == yaml.AliasNode:
		leaves(into, path, n.Alias)
	case len(n.Content) == 0:
		into[path] = n.ShortTag() + " " + n.Value
	case n.Kind == yaml.MappingNode:
		for i := 0; i < len(n.Content); i += 2 {
			leaves(into, path+"."+n.Content[i].Value, n.Content[i+1])
		}
	default:
		for i, item := range n.Content {
			leaves(into, fmt.Sprint(path, ".", i), item)
		}
	}
	return into
}

// The container tests run the plain manifests, so this carries their evidence over.
func TestTheChartHasAllThatTheManifestsHave(t *testing.T) {
	// Kustomize fills these in.
	differs := regexp.MustCompile(`\.(image$|envFrom\.|configMap\.)`)
	objects := render(t)
	for kind, file := range map[string]string{"Service": "service.yaml", "StatefulSet": "statefulset.yaml"} {
		var manifest yaml.Node
		must(t, yaml.Unmarshal([]byte(read(t, docker+"kubernetes/"+file)), &manifest))
		got := leaves(map[string]string{}, kind, objects[kind])
		for path, want := range leaves(map[string]string{}, kind, &manifest) {
			if got[path] != want && !differs.MatchString(path) {
				t.Errorf("%s is %q, and %q in %s", path, got[path], want, file)
			}
		}
	}
}

func TestTheComposeAppIsTheBenchmarksWithATakeover(t *testing.T) {
	var got, want yaml.Node
	must(t, yaml.Unmarshal([]byte(read(t, docker+"user-activity.yaml")), &got))
	must(t, yaml.Unmarshal([]byte(read(t, "../../configs/user-activity.yaml")+"takeover: 1s\nstandby: true"), &want))
	if !maps.Equal(leaves(map[string]string{}, "", &got), leaves(map[string]string{}, "", &want)) {
		t.Error("docker/user-activity.yaml differs from configs/user-activity.yaml in more than takeover and standby")
	}
}
