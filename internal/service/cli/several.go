package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/changelog"
	"weir/internal/service"
	"weir/internal/service/status"
	"weir/internal/service/testfile"
)

// mostApps bounds a process's connections, open files and threads.
const mostApps = 100

// namesSeveral counts a folder as several whatever it holds, so that a second file moves no state and no route.
func namesSeveral(args []string) bool { return len(args) > 1 || isFolder(args[0]) }

func isFolder(path string) bool {
	info, err := os.Stat(path) // reading the file reports the error
	return err == nil && info.IsDir()
}

// appFiles lists the files that the arguments name, and those in the folders that they name, but for test files.
func appFiles(args []string) (paths []string, err error) {
	for _, arg := range args {
		found := []string{arg}
		if isFolder(arg) {
			found, err = appFilesIn(arg)
		} else if testfile.Is(arg) { // as a shell's *.yaml names them
			continue
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	switch {
	case len(paths) == 0:
		return nil, errors.New("these are all test files; name app files, or run these with `weir test`")
	case len(paths) > mostApps:
		const words = "there are %d app files, and a process runs at most %d; spread them over several processes"
		return nil, fmt.Errorf(words, len(paths), mostApps)
	}
	return paths, nil
}

func appFilesIn(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder of apps: %w", err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		isYAML := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
		if isYAML && !strings.HasPrefix(entry.Name(), ".") && !isFolder(path) && !testfile.Is(path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		const words = "the folder %s has no app file; put one there as NAME.yaml, or name the subfolders that have some"
		return nil, fmt.Errorf(words, folder)
	}
	return paths, nil
}

// loadApps reports the mistakes of all the files at once. It gives the apps in the order of paths.
func loadApps(cmd *cobra.Command, paths []string) ([]*app.App, error) {
	apps := make([]*app.App, len(paths))
	mistakes := make([]error, len(paths))
	fileOf := map[string]string{}
	for i, path := range paths {
		apps[i], mistakes[i] = loadApp(cmd, path)
		if mistakes[i] != nil {
			continue
		}
		name := apps[i].Name
		switch first, taken := fileOf[name]; {
		case !taken:
			fileOf[name] = path
		case filepath.Clean(first) == filepath.Clean(path):
			mistakes[i] = fmt.Errorf("%s is named twice, and a process runs the app %s once; name it once", path, name)
		default:
			const words = "%s and %s both have the name %s, so they would share a group and its state; " +
				"leave one out, or give it another name"
			mistakes[i] = fmt.Errorf(words, first, path, name)
		}
	}
	return apps, errors.Join(mistakes...)
}

// runSeveral tells of each app as it ends, since the process goes on.
func runSeveral(cmd *cobra.Command, shared service.Options, apps []service.Options, format logFormat) error {
	stderr := cmd.ErrOrStderr()
	stopped := service.RunSeveral(cmd.Context(), service.Several{
		Apps: apps, HTTP: shared.HTTP, HTTPToken: shared.HTTPToken, Logger: shared.Logger,
		Ended: func(o service.Options, counts map[string]changelog.Counts, err error) {
			if format == jsonLog || counts == nil {
				_ = logEnd(o.Logger, counts, err) // its error says only that it has logged one
				return
			}
			text := bytes.NewBufferString("app " + o.App.Name + "\n")
			status.WriteCounts(text, o.App, counts)
			_, _ = text.WriteTo(stderr) // at one stroke, so that no other app's line comes between
		},
	})
	if len(stopped) == 0 {
		return nil
	}
	const words = "%d of %d apps failed: %s; each one's log entry `stopped` says why"
	err := fmt.Errorf(words, len(stopped), len(apps), strings.Join(stopped, ", "))
	if format == jsonLog {
		return logEnd(shared.Logger, nil, err)
	}
	return failed(err)
}
