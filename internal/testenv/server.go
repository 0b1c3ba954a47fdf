package testenv

import (
	"bytes"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A Server is a real server on loopback that ends with the test.
type Server struct {
	Addr string // host:port, the same after a restart
	URL  string

	tb      testing.TB
	port    string
	dir     string
	command []string
	user    *syscall.Credential // nil for the current user
	quit    syscall.Signal
	ready   func() bool

	process *os.Process // nil while stopped
	exited  chan struct{}
}

// Redis starts a Redis server that keeps nothing on disk. The args are added to its command line.
func Redis(tb testing.TB, args ...string) *Server {
	tb.Helper()
	s := newServer(tb, "redis")
	// Sentinel and cluster modes need a configuration file that they can write to.
	check(tb, os.WriteFile(s.dir+"/redis.conf", nil, 0o600))
	s.command = append([]string{Program(tb, "redis-server"), "redis.conf", "--bind", "127.0.0.1", "--port", s.port, "--save", ""}, args...)
	s.Start()
	return s
}

// AskRedis returns a Redis server's reply to a command, with a line for each of its values.
func (s *Server) AskRedis(password string, command ...any) string {
	s.tb.Helper()
	cmd := exec.Command(Program(s.tb, "redis-cli"), "-e", "--raw", "-h", "127.0.0.1", "-p", s.port)
	for _, word := range command {
		cmd.Args = append(cmd.Args, fmt.Sprint(word))
	}
	if password != "" {
		cmd.Env = append(cmd.Environ(), "REDISCLI_AUTH="+password)
	}
	return strings.TrimSpace(run(s.tb, cmd))
}

// Memcached starts a memcached server. The args are added to its command line.
func Memcached(tb testing.TB, args ...string) *Server {
	tb.Helper()
	s := newServer(tb, "memcached")
	// Only root has to name a user, and for others the option is ignored.
	s.command = append([]string{Program(tb, "memcached"), "--listen=127.0.0.1", "--port=" + s.port, "--user=nobody"}, args...)
	s.Start()
	return s
}

// Postgres starts a PostgreSQL server with an empty database, which keeps its data across Stop and Start.
func Postgres(tb testing.TB) *Server {
	tb.Helper()
	initdb, postgres, isReady := Program(tb, "initdb"), Program(tb, "postgres"), Program(tb, "pg_isready")
	s := newServer(tb, "postgres")
	s.URL = "postgres://postgres@" + s.Addr + "/postgres?sslmode=disable"
	s.avoidRoot()
	run(tb, s.cmd(initdb, "--pgdata=data", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C"))
	s.command = []string{postgres, "-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", "", "--fsync=off", "--full_page_writes=off"}
	s.quit = syscall.SIGINT // its fast shutdown, which does not wait for clients
	s.ready = func() bool { return exec.Command(isReady, "--dbname", s.URL).Run() == nil }
	s.Start()
	return s
}

// PgBouncer starts a pooler in transaction mode before the PostgreSQL database at target. All its clients
// share so many connections, which they get in turn.
func PgBouncer(tb testing.TB, target string, connections int) *Server {
	tb.Helper()
	database := must(url.Parse(target))(tb)
	s := newServer(tb, "postgres")
	s.URL = strings.Replace(target, database.Host, s.Addr, 1)
	s.avoidRoot()
	settings := fmt.Sprintf(`[databases]
* = host=%s port=%s user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
`, database.Hostname(), database.Port(), database.User.Username(), s.port, connections)
	check(tb, os.WriteFile(s.dir+"/pgbouncer.ini", []byte(settings), 0o644))
	s.command = []string{Program(tb, "pgbouncer"), "pgbouncer.ini"}
	s.Start()
	return s
}

// avoidRoot is for servers that refuse to run as root.
func (s *Server) avoidRoot() {
	if os.Geteuid() != 0 {
		return
	}
	nobody := must(user.Lookup("nobody"))(s.tb)
	uid, gid := must(strconv.Atoi(nobody.Uid))(s.tb), must(strconv.Atoi(nobody.Gid))(s.tb)
	check(s.tb, os.Chown(s.dir, uid, gid))
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func newServer(tb testing.TB, scheme string) *Server {
	tb.Helper()
	s := &Server{tb: tb, port: strconv.Itoa(FreePort(tb)), dir: SocketDir(tb), quit: syscall.SIGKILL}
	s.Addr = "127.0.0.1:" + s.port
	s.URL = scheme + "://" + s.Addr
	s.ready = func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	}
	tb.Cleanup(s.Stop)
	return s
}

func (s *Server) cmd(command ...string) *exec.Cmd {
	cmd := Command(command[0], command[1:]...)
	cmd.Dir, cmd.SysProcAttr.Credential = s.dir, s.user
	return cmd
}

// Start starts a stopped server again, and waits until it accepts connections.
func (s *Server) Start() {
	s.tb.Helper()
	var output bytes.Buffer
	cmd := s.cmd(s.command...)
	cmd.Stdout, cmd.Stderr = &output, &output
	check(s.tb, cmd.Start())
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // it ends by a signal
		close(exited)
	}()
	Eventually(s.tb, s.URL+" to start", func() bool {
		select {
		case <-exited:
			s.tb.Fatalf("%s exited:\n%s", cmd, &output)
		default:
		}
		return s.ready()
	})
}

// Stop ends the server, closing its clients' connections.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	// An error means that it has already gone.
	_ = s.process.Signal(s.quit)
	_ = s.process.Signal(syscall.SIGCONT)
	<-s.exited
	s.process = nil
}

// Pause freezes the server: connections stay open and nothing answers. PostgreSQL's existing
// connections are processes of their own, and carry on.
func (s *Server) Pause() {
	s.tb.Helper()
	check(s.tb, s.process.Signal(syscall.SIGSTOP))
	// The signal only asks. Until every thread has stopped, one of them could still answer.
	Eventually(s.tb, s.URL+" to pause", func() bool {
		state, _ := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(s.process.Pid)).Output()
		return bytes.HasPrefix(state, []byte("T"))
	})
}

// Resume undoes Pause.
func (s *Server) Resume() {
	s.tb.Helper()
	check(s.tb, s.process.Signal(syscall.SIGCONT))
}
