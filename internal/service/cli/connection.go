package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"weir/app"
	"weir/internal/lang/yamlfile"
)

// connection is the flags of a command that takes a topic, and needs no app.
type connection struct {
	brokers           *brokerList
	appFile, registry string
}

func connectionFlags(cmd *cobra.Command, takenFromApp string) *connection {
	c := &connection{brokers: brokersFlag(cmd, "Kafka's address (default: the app's, or else localhost:9092)")}
	cmd.Flags().StringVar(&c.appFile, "app", "", "take "+takenFromApp+" from this app `FILE`")
	cmd.Flags().StringVar(&c.registry, "schema-registry", "", "the `URL` of a schema registry that needs no login")
	cmd.MarkFlagsMutuallyExclusive("app", "schema-registry")
	return c
}

// load returns the app, or else one with the default connection and no topics.
func (c *connection) load() (*app.App, error) {
	if c.appFile != "" {
		return app.Load(c.appFile)
	}
	text := "name: weir\nsources: {a: {}}\nstreams: {b: {from: a, to: b}}\n"
	if c.registry != "" {
		text += "schema_registry: {url: " + strconv.QuoteToASCII(c.registry) + "}\n"
	}
	a, err := app.Parse("", []byte(text))
	if _, isWrong := errors.AsType[yamlfile.Problems](err); isWrong {
		const fix = "write it like http://localhost:8081, and put a login in the schema_registry of an app for --app"
		return nil, errors.New("--schema-registry is not a registry's URL; " + fix)
	}
	if err != nil {
		return nil, err
	}
	return &app.App{Brokers: a.Brokers, Registry: a.Registry}, nil
}

var kafkaTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func checkTopicName(name string) error {
	if !kafkaTopic.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%q is no topic's name; use at most 249 ASCII letters, digits, dots, dashes and _", name)
	}
	return nil
}

// teller prints notes on standard error.
func teller(cmd *cobra.Command, prefix string) func(string) {
	return func(note string) { fmt.Fprintln(cmd.ErrOrStderr(), prefix+note) }
}
