package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kcp-syncer/syncer/internal/cli/render"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/input/manifest"
)

const renderHelp = `Print what the agent would apply in the cluster for some manifests.

The command takes the agent's flags and config file, but reads no kubeconfig and
calls no server. It says on stderr what would not sync, and why. If the agent would
refuse a document, the others are still printed, and the exit status is 1.
The values of Secrets are redacted, so the output is for reading, not for applying.

A Placement in the input counts as having chosen the cluster, and its overrides apply.
If there is only one, that includes the objects without a label.`

const renderExample = `  # See what the agent changes in a Deployment.
  syncer render -f deployment.yaml --diff

  # Try a PodSpec path on a custom resource.
  syncer render -f widget.yaml --pod-spec-path widgets.example.com=spec.worker.spec

  # See what one cluster gets under a Placement with overrides.
  syncer render -f app.yaml -f placement.yaml --sync-target-name east --labels region=eu`

type renderCommand struct {
	settings render.Settings
	paths    []string
	output   string
	diff     bool
}

func newRenderCommand() *cobra.Command {
	r := renderCommand{settings: render.Settings{Options: config.Default()}}
	cmd := &cobra.Command{
		Use:     "render -f FILE|DIR|-",
		Short:   "Print what the agent would apply, offline",
		Long:    renderHelp,
		Example: renderExample,
		Args:    noArguments,
		RunE:    r.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&r.paths, "filename", "f", nil, "The `PATH` of a manifest or of a folder of manifests, or - for stdin. Repeatable.")
	flags.StringVarP(&r.output, "output", "o", string(render.YAML), "The `FORMAT` to print: yaml, or json for one List.")
	flags.StringVarP(&r.settings.Namespace, "namespace", "n", "default", "The `NAMESPACE` of the objects that name none.")
	flags.BoolVar(&r.diff, "diff", false, "Print a unified diff from each object to its copy.")
	flags.StringVar(&r.settings.Origin, "origin", "", "The workspace's `ORIGIN`, which ends the names of its namespaces in the cluster. It defaults to 00000000.")
	flags.StringVar(&r.settings.NameServer, "name-server", "", "The cluster IP `ADDRESS` of the workspace's name server. Without it, the copies use the cluster's DNS.")
	r.settings.AddFlags(flags)
	return cmd
}

func (r *renderCommand) run(cmd *cobra.Command, _ []string) error {
	// There is nothing to clean up, and no context can end a read of stdin, so a signal may simply kill.
	signal.Reset(syscall.SIGINT, syscall.SIGTERM)
	format := render.Format(r.output)
	if format != render.YAML && format != render.JSON {
		return fmt.Errorf("--output %q is unknown: use yaml or json", r.output)
	}
	if err := r.settings.Load(cmd.Flags()); err != nil {
		return err
	}
	documents, err := r.read(cmd)
	if err != nil {
		return err
	}
	results, err := render.Render(r.settings, documents)
	if err != nil {
		return err
	}
	return printResults(&render.Printer{Out: cmd.OutOrStdout(), Format: format, Diff: r.diff}, cmd.ErrOrStderr(), results)
}

func (r *renderCommand) read(cmd *cobra.Command) ([]manifest.Document, error) {
	if len(r.paths) == 0 {
		return nil, pointToHelp(cmd, errors.New("nothing to render: give -f a file, a folder, or - for stdin"))
	}
	var documents []manifest.Document
	for _, path := range r.paths {
		loaded, passedOver := manifest.Load(path, cmd.InOrStdin())
		documents = append(documents, loaded...)
		for _, file := range passedOver {
			cmd.PrintErrf("%s: passed over: to render what it builds, pipe kubectl kustomize into -f -\n", file)
		}
	}
	if len(documents) == 0 {
		return nil, errors.New("the input holds no object; in a folder, only .yaml, .yml and .json files are read")
	}
	return documents, nil
}

// printResults holds the notes back until the end, where a terminal still shows them.
func printResults(printer *render.Printer, stderr io.Writer, results iter.Seq[render.Result]) error {
	var notes bytes.Buffer
	refused := 0
	for result := range results {
		if err := printer.Print(result); err != nil {
			return err
		}
		if result.Err != nil {
			refused++
			fmt.Fprintf(&notes, "%s: refused: %s\n", result.Place, oneLine(result.Err))
		} else if result.Note != "" {
			fmt.Fprintf(&notes, "%s: %s\n", result.Place, result.Note)
		}
	}
	err := printer.Close()
	_, _ = notes.WriteTo(stderr) // There is nowhere else to say that this failed.
	if refused > 0 {
		err = errors.Join(err, fmt.Errorf("refused %d of the input's documents", refused))
	}
	return err
}
