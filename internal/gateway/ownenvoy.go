package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/spillway-gateway/spillway/internal/gateway/handover"
	"github.com/spillway-gateway/spillway/internal/mtls"
)

// longestHandover bounds the wait for streams that have no end of their own, such as MCP's.
const longestHandover = time.Hour

// externalEnvoy is an Envoy that the user runs.
type externalEnvoy struct {
	opts  Options
	parts *parts
	// tcp and tcpCreds are set when Envoy calls on a port.
	tcp      net.Listener
	tcpCreds credentials.TransportCredentials
	// socket is set when Envoy calls on a Unix socket, where another process may take over.
	socket *handover.Socket
	// handingOver is set once one has, and ends when this one must stop waiting for its calls.
	handingOver context.Context
}

// open does not wait for Envoy's consent to the catalog, since the user's Envoy may connect at any time or never.
func (e *externalEnvoy) open(_ context.Context, life *lifecycle) error {
	own := e.opts.OwnEnvoy
	if err := own.checkFlags(); err != nil {
		return err
	}
	open := e.listenTCP
	if own.socketPath() != "" {
		open = e.serveSocket
	}
	if err := open(life); err != nil {
		return fmt.Errorf("--grpc %s: %w", own.GRPC, err)
	}
	return nil
}

func (o *OwnEnvoy) checkFlags() error {
	onSocket := o.socketPath() != ""
	if onSocket && o.TLS != (mtls.Files{}) {
		return errors.New("a Unix socket takes no TLS; give --grpc a HOST:PORT, " +
			"or drop --grpc-cert, --grpc-key and --grpc-ca")
	}
	if !onSocket && o.Upgrade {
		return errors.New("--upgrade needs --grpc to be a Unix socket")
	}
	return nil
}

func (o *OwnEnvoy) listenTCP() (net.Listener, credentials.TransportCredentials, error) {
	listener, creds, err := mtls.Listen(o.GRPC, o.TLS)
	if errors.Is(err, mtls.ErrExposed) {
		err = fmt.Errorf("%w, since it hands out provider keys; pass --grpc-cert, --grpc-key and --grpc-ca", err)
	}
	return listener, creds, err
}

func (e *externalEnvoy) listenTCP(life *lifecycle) error {
	listener, creds, err := e.opts.OwnEnvoy.listenTCP()
	if err != nil {
		return err
	}
	life.closeIfUnserved(listener)
	e.tcp, e.tcpCreds = listener, creds
	return nil
}

func (e *externalEnvoy) serveSocket(life *lifecycle) error {
	own := e.opts.OwnEnvoy
	socket, err := handover.Open(own.socketPath(), e.parts.calls.Instance(), own.Upgrade)
	if errors.Is(err, handover.ErrInUse) {
		return fmt.Errorf("%w; choose another socket, or pass --upgrade to replace it", err)
	}
	if err != nil {
		return err
	}
	e.socket = socket
	leaving, leave := context.WithCancel(context.Background())
	forwarder := handover.NewForwarder(leaving, socket)
	life.onStop(forwarder.Close)
	serveGRPC(life, e.opts, e.parts, socket.ForPeers, nil)
	forEnvoy := serveGRPC(life, e.opts, e.parts, socket.ForEnvoy, nil, forwarder.Interceptors()...)
	life.onStop(func() error {
		leave()
		if e.handingOver != nil {
			// Envoy is told to open new streams elsewhere, and the calls that began here run to their end.
			cancelDeadline := context.AfterFunc(e.handingOver, forEnvoy.Stop)
			forEnvoy.GracefulStop()
			cancelDeadline()
			// A streamed answer may reach this process through its successor alone.
			e.awaitCalls(e.handingOver)
		}
		return nil
	})
	return nil
}

// admitCalls serves the port, or takes the socket, whereupon a Spillway that held it leaves.
func (e *externalEnvoy) admitCalls(life *lifecycle) error {
	if e.tcp != nil {
		serveGRPC(life, e.opts, e.parts, e.tcp, nil, grpc.Creds(e.tcpCreds))
	}
	life.onStop(noError(e.drain))
	if e.socket == nil {
		return nil
	}
	return e.socket.Take()
}

func (e *externalEnvoy) awaitEnd(ctx context.Context) {
	if e.socket == nil {
		<-ctx.Done()
		return
	}
	if !e.socket.AwaitSuccessor(ctx) {
		return
	}
	e.parts.states.Share()
	e.opts.Log.Info("another Spillway has taken over; finishing the calls that began here",
		"calls", e.parts.calls.Live())
	handingOver, cut := context.WithCancel(context.Background())
	e.handingOver = handingOver
	time.AfterFunc(longestHandover, cut)
	// A signal shortens the wait to that of any other stop.
	context.AfterFunc(ctx, func() { time.AfterFunc(e.opts.Drain, cut) })
}

// drain stands in for the drain that only the user can ask of their own Envoy. Spillway reports
// that it is not ready, and serves on until no call is running.
func (e *externalEnvoy) drain() {
	e.parts.calls.Draining()
	if e.handingOver != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), e.opts.Drain)
	defer cancel()
	e.awaitCalls(ctx)
}

// awaitCalls returns once no call is running, or ctx has ended.
func (e *externalEnvoy) awaitCalls(ctx context.Context) {
	calls := e.parts.calls
	for calls.Live() > 0 {
		if ctx.Err() != nil {
			e.opts.Log.Warn("calls that are still running are cut", "calls", calls.Live())
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}
