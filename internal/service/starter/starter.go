package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"weir/app"
	"weir/internal/kafka"
	"weir/internal/service/topicio"
)

// Request says what to write.
type Request struct {
	Topic string
	// Path is the app file's.
	Path string
	// Records is how many of the latest to sample.
	Records int
	// Brokers go in the file, if there are any.
	Brokers []string
	// Registry is a URL, or empty.
	Registry string
	// Model is the path of a valid app whose connection is copied, or empty.
	Model string
}

// TestPath returns where the test goes: app.test.yaml for app.yaml.
func (r Request) TestPath() string {
	return strings.TrimSuffix(r.Path, filepath.Ext(r.Path)) + ".test.yaml"
}

// CheckPaths fails if either file could not be written as a new one.
func (r Request) CheckPaths() error {
	if ext := filepath.Ext(r.Path); ext != ".yaml" && ext != ".yml" {
		return fmt.Errorf("%q is no name for an app file; end it in .yaml, and name the topic with --topic", r.Path)
	}
	if _, err := os.Stat(filepath.Dir(r.Path)); err != nil {
		return fmt.Errorf("cannot write %s: %w; create its folder first", r.Path, err)
	}
	for _, path := range []string{r.Path, r.TestPath()} {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			const words = "%s exists; move it, or give another name, as in `weir init --topic %s NAME.yaml`"
			return fmt.Errorf(words, path, r.Topic)
		}
	}
	return nil
}

// Write writes both files or neither, and returns what it has found, a fact to a line.
// connection is an app with the registry.
func (r Request) Write(ctx context.Context, cluster *kafka.Cluster, connection *app.App) ([]string, error) {
	topic, err := topicio.Open(&app.App{Registry: connection.Registry}, r.Topic)
	if err != nil {
		return nil, err
	}
	s, err := takeSample(ctx, cluster, topic, r.Records)
	if err != nil {
		return nil, err
	}
	d := newDraft(r, s)
	appText, err := d.appFile()
	if err != nil {
		return nil, err
	}
	a, err := app.Parse(r.Path, appText)
	if err != nil { // as text, since the file that its positions are in is not written
		return nil, fmt.Errorf("the app for %s would not load, so write one by hand:\n%s", r.Topic, err.Error())
	}
	testText, err := d.testFile(a)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if model, err := os.Stat(r.Model); err == nil { // which may hold a password
		mode = model.Mode().Perm() | 0o600
	}
	if err := writeNew(r.Path, appText, mode); err != nil {
		return nil, err
	}
	if err := writeNew(r.TestPath(), testText, 0o666); err != nil {
		return nil, errors.Join(err, os.Remove(r.Path))
	}
	return d.findings(), nil
}

func writeNew(path string, text []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
