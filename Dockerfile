# Spillway and the Envoy that it supervises. See docs/guides/deploy.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH="$TARGETARCH" \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/spillway ./cmd/spillway

# Not the distroless variant: the watchdog that ends Envoy with Spillway needs /bin/sh.
FROM envoyproxy/envoy:v1.40.2
COPY --from=build /out/spillway /usr/local/bin/spillway
# A new volume takes its owner from the folder that it covers.
RUN install -d -o 65532 -g 65532 -m 0700 /var/lib/spillway
USER 65532:65532
VOLUME /var/lib/spillway
EXPOSE 8400
ENTRYPOINT ["spillway"]
# The admin address stays on the container's loopback until --admin says otherwise.
CMD ["run", "--config=/etc/spillway/spillway.yaml", "--data=/var/lib/spillway", "--listen=0.0.0.0:8400"]
