package harness

import "slices"

// WithVariables returns a copy of the Env whose agents and commands have these variables too, each as NAME=VALUE.
func (e Env) WithVariables(variables ...string) *Env {
	e.variables = variables
	return &e
}

// commandLine returns the program and the arguments that run the Env's syncer.
func (e *Env) commandLine(args []string) (string, []string) {
	if e.variables == nil {
		return e.Lab.Bin(e.program), args
	}
	return "env", slices.Concat(e.variables, []string{e.Lab.Bin(e.program)}, args)
}
