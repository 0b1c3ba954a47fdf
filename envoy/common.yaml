node:
  id: spillway-envoy
  cluster: spillway

# The admin interface can stop Envoy, so only this user may open it.
admin:
  address:
    pipe: {path: {{quote .Admin}}, mode: 384} # 0600

dynamic_resources:
  ads_config:
    # Delta xDS sends only what changed, and does not repeat a rejected update.
    api_type: DELTA_GRPC
    transport_api_version: V3
    set_node_on_first_message_only: true
    grpc_services:
      - envoy_grpc:
          cluster_name: spillway
          retry_policy:
            retry_back_off: {base_interval: 0.05s, max_interval: 1s}
  # Wait for Spillway however long it takes. By default Envoy gives up after 15 s and reports
  # itself ready with no configuration.
  cds_config: {ads: {}, resource_api_version: V3, initial_fetch_timeout: 0s}
  lds_config: {ads: {}, resource_api_version: V3, initial_fetch_timeout: 0s}

static_resources:
  clusters:
    # xDS, ext_proc, the rate-limit service and access logs all use this cluster. It is static,
    # like the next, because updating it would cut every running call.
    - name: spillway
      {{- template "cluster.yaml" .}}
              # Envoy 1.40 crashes if a stream's buffer fills while a fallback is still connecting.
              # So none may fill; Spillway bounds the requests in flight itself.
              initial_stream_window_size: 1073741824
    # Streamed answers use this one. Its small window holds back a provider that is faster than Spillway.
    - name: spillway_events
      {{- template "cluster.yaml" .}}
              initial_stream_window_size: 1048576

# Compiling the Wasm module leaves memory free, as does a burst of large calls. Envoy would keep it for good.
memory_allocator_manager: {bytes_to_release: 8388608, memory_release_interval: 1s}

layered_runtime:
  layers:
    # Tells Spillway's listener that the cluster above exists, and so turns on keep-alives in quiet streams.
    - name: spillway
      static_layer: {spillway.has_events_cluster: 100}

# There is a cluster for each lane, and Envoy would keep about a hundred statistics for each.
# Those are left out: Spillway counts every attempt on a lane, and the admin interface's /clusters
# still shows each host's connections, requests and failures.
stats_config:
  stats_matcher:
    inclusion_list:
      patterns:
        - prefix: access_logs.
        - prefix: cluster.spillway.
        - prefix: cluster.spillway_events.
        - prefix: cluster_manager.
        - prefix: control_plane.
        - prefix: dns.
        - prefix: http.
        - prefix: http1.
        - prefix: http2.
        - prefix: listener.
        - prefix: listener_manager.
        - prefix: overload.
        - prefix: runtime.
        - prefix: sds.
        - prefix: server.
