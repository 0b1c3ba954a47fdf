package xds

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/pool"
)

const (
	// A host's metadata has its replica's id under these names, which is also where Maglev looks for a host's key.
	replicaNamespace = "envoy.lb"
	replicaKey       = "hash_key"
	// socketNamespace is the metadata by which a host chooses among its cluster's transport sockets.
	socketNamespace = "envoy.transport_socket_match"
)

// pools has the replicas of each lane that is a pool, by the lane's id.
type pools map[string][]pool.Replica

// poolsAt has o.Pools follow lanes, and returns those that are pools.
func (o *Options) poolsAt(lanes map[string]*catalog.Lane, now time.Time) pools {
	o.Pools.Track(lanes)
	found := pools{}
	for id := range lanes {
		if p := o.Pools.Of(id); p != nil {
			found[id] = p.Replicas(now)
		}
	}
	return found
}

// poolCluster returns a pool's cluster and its hosts. The hosts come by EDS, so that they can change while
// the cluster stays.
func (o *Options) poolCluster(
	lane *catalog.Lane, replicas []pool.Replica, filters []*hcmv3.HttpFilter,
) (*clusterv3.Cluster, *endpointv3.ClusterLoadAssignment, error) {
	c := clusterWithoutHosts(lane.ID, lane.Upstream.URL, filters)
	c.LbPolicy = clusterv3.Cluster_MAGLEV
	c.LbConfig = &clusterv3.Cluster_MaglevLbConfig_{
		MaglevLbConfig: &clusterv3.Cluster_MaglevLbConfig{TableSize: wrapperspb.UInt64(maglevSlots)},
	}
	// By default Envoy uses ejected hosts again once half are.
	c.CommonLbConfig = &clusterv3.Cluster_CommonLbConfig{HealthyPanicThreshold: &typev3.Percent{}}
	err := o.addReplicaSockets(c, lane.Upstream)
	if err != nil {
		return nil, nil, err
	}
	hosts, err := o.replicaHosts(replicas)
	if err != nil {
		return nil, nil, err
	}

	// The hosts are named for the cluster's content. A cluster that has changed then gets its own at once,
	// where Envoy would wait 15 s for the old ones to be sent again, and no host meets another version's key.
	hostsName := lane.ID + "/" + hash(string(pack(c).GetValue()))
	c.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_EDS}
	c.EdsClusterConfig = &clusterv3.Cluster_EdsClusterConfig{EdsConfig: fromADS(), ServiceName: hostsName}
	return c, &endpointv3.ClusterLoadAssignment{
		ClusterName: hostsName, Endpoints: []*endpointv3.LocalityLbEndpoints{{LbEndpoints: hosts}},
	}, nil
}

// addReplicaSockets gives each host name a socket that asks for that name, and checks the certificate for it.
// Envoy's auto_host_sni cannot do that, since it would send a replica's port as part of the name.
func (o *Options) addReplicaSockets(c *clusterv3.Cluster, upstream *catalog.Upstream) error {
	isAdded := map[string]bool{}
	for _, u := range upstream.URLs() {
		socket, err := upstreamTLS(u, upstream.CA)
		if err != nil {
			return err
		}
		if o.Proxies.Carries(u) {
			socket = throughProxy(socket)
		}
		name := o.socketName(u)
		if socket == nil || isAdded[name] {
			continue
		}
		isAdded[name] = true
		c.TransportSocketMatches = append(c.TransportSocketMatches, &clusterv3.Cluster_TransportSocketMatch{
			Name: name, Match: oneField("socket", name), TransportSocket: socket,
		})
	}
	slices.SortFunc(c.TransportSocketMatches, func(a, b *clusterv3.Cluster_TransportSocketMatch) int {
		return strings.Compare(a.GetName(), b.GetName())
	})
	return nil
}

// socketName is the same for replicas that can share a transport socket.
func (o *Options) socketName(u *url.URL) string {
	name := "direct"
	if o.Proxies.Carries(u) {
		name = "proxied"
	}
	if u.Scheme == "https" {
		name += " " + u.Hostname()
	}
	return name
}

func (o *Options) replicaHosts(replicas []pool.Replica) ([]*endpointv3.LbEndpoint, error) {
	sharers := map[netip.AddrPort]int{}
	for _, r := range replicas {
		sharers[addressOf(r)]++
	}
	hosts := make([]*endpointv3.LbEndpoint, len(replicas))
	for i, r := range replicas {
		endpoint := &endpointv3.Endpoint{Hostname: r.URL.Host}
		host := &endpointv3.LbEndpoint{
			HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: endpoint},
			Metadata: &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{
				replicaNamespace: oneField(replicaKey, r.ID), socketNamespace: oneField("socket", o.socketName(r.URL)),
			}},
		}
		if r.Ejected {
			host.HealthStatus = corev3.HealthStatus_UNHEALTHY
		}
		hosts[i] = host

		address := socketAddress(r.Address.String(), port(r.URL))
		switch {
		case o.Proxies.Carries(r.URL):
			var err error
			host.Metadata.TypedFilterMetadata, err = o.proxyMetadata(r.URL)
			if err != nil {
				return nil, err
			}
			// Envoy adds the address's port to the hostname for its CONNECT, so the Host header goes without one.
			endpoint.Address, endpoint.Hostname = standIn(r, port(r.URL)), hostWithoutPort(r.URL)
		case !r.Address.IsValid():
			endpoint.Address = standIn(r, 0)
		case sharers[addressOf(r)] > 1:
			// Names behind one ingress have one address, and Envoy keeps one host for each. So each gets a
			// first address of its own, which refuses at once, and Envoy goes on to the real one.
			endpoint.Address = standIn(r, 0)
			endpoint.AdditionalAddresses = []*endpointv3.Endpoint_AdditionalAddress{{Address: address}}
		default:
			endpoint.Address = address
		}
	}
	return hosts, nil
}

func addressOf(r pool.Replica) netip.AddrPort {
	return netip.AddrPortFrom(r.Address, catalog.Port(r.URL))
}

// standIn returns an address on loopback that stands for r alone. Nothing can listen on port 0.
func standIn(r pool.Replica, port uint32) *corev3.Address {
	sum := xxhash.Sum64String(r.ID)
	return socketAddress(fmt.Sprintf("127.%d.%d.%d", 1+sum%254, byte(sum>>8), byte(sum>>16)), port)
}

func oneField(key, value string) *structpb.Struct {
	return &structpb.Struct{Fields: map[string]*structpb.Value{key: structpb.NewStringValue(value)}}
}
