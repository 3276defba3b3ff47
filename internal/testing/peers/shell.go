package peers

import (
	"os/exec"
	"testing"
)

// HBaseShell returns the command that runs HBase's own shell, with args, as a
// client of the ZooKeeper address addr. It takes about 10 s of CPU to start.
func HBaseShell(t testing.TB, addr string, args ...string) *exec.Cmd {
	t.Helper()
	classpath := JoinClasspath(ClientConfig(t, addr, nil), Classpath(t, ShellJars))
	// A short script never repays JRuby's compiler.
	return Java(classpath, append([]string{"-Djruby.compile.mode=OFF", "org.jruby.JarBootstrapMain"}, args...)...)
}
