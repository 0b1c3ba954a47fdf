# The benchmark's floor: plain-envoy.yaml with the trips that a call makes to Spillway, and nothing more.
# With Module it also has one Wasm filter, which is given nothing to do.
admin:
  address:
    pipe: {path: "{{.Dir}}/admin.sock"}
static_resources:
  listeners:
    - address:
        socket_address: {address: 127.0.0.1, port_value: {{.Port}}}
      per_connection_buffer_limit_bytes: 131072
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: floor
                generate_request_id: false
                route_config:
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: model, timeout: 0s}
                          request_body_buffer_limit: 1048576
                http_filters:
                  - name: envoy.filters.http.ext_proc
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
                      grpc_service: {envoy_grpc: {cluster_name: idle}}
                      message_timeout: 60s
                      send_body_without_waiting_for_header_response: true
                      processing_mode:
                        request_body_mode: STREAMED
                        response_body_mode: {{if .Streamed}}NONE{{else}}STREAMED{{end}}
                  - name: envoy.filters.http.buffer
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                      max_request_bytes: 1048576
                  - name: envoy.filters.http.ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                      domain: floor
                      timeout: 60s
                      failure_mode_deny: true
                      rate_limits: [{actions: [{generic_key: {descriptor_value: call}}]}]
                      rate_limit_service:
                        transport_api_version: V3
                        grpc_service: {envoy_grpc: {cluster_name: idle}}
                  {{- if .Module}}
                  - name: envoy.filters.http.wasm
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                      config: {vm_config: {code: {local: {filename: "{{.Module}}"}}}}
                  {{- end}}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      dynamic_stats: false
  clusters:
    - name: model
      load_assignment:
        cluster_name: model
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: {{.ModelPort}}}
    - name: idle
      load_assignment:
        cluster_name: idle
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    pipe: {path: "{{.Socket}}"}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
