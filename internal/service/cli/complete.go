package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"weir/app"
)

// addCompletions lets a shell complete app files, and the names in them.
func addCompletions(root *cobra.Command) {
	files := []string{"APP", "APP...", "FILE..."}
	for _, cmd := range root.Commands() {
		if words := strings.Fields(cmd.Use); len(words) > 1 && slices.Contains(files, words[1]) {
			cmd.ValidArgsFunction = cobra.FixedCompletions(
				[]string{"yaml", "yml"},
				cobra.ShellCompDirectiveFilterFileExt,
			)
		}
		// These fail only for a command that lacks the flag.
		_ = cmd.RegisterFlagCompletionFunc("stream", completeStreams)
		_ = cmd.MarkFlagDirname("state-dir")
	}
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = "  source <(weir completion bash)\n  weir completion fish > ~/.config/fish/completions/weir.fish"
	}
}

func completeStreams(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		if a, err := app.Load(args[0]); err == nil {
			for _, s := range a.Streams {
				names = append(names, s.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
