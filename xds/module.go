package xds

import (
	_ "embed"
	"path/filepath"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	wasmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/wasm/v3"

	"github.com/spillway-gateway/spillway/internal/durable"
)

// One Wasm module runs both the guard and the bypass. Its source is in internal/guard/module.

//go:generate go test . -run TestGuardModuleIsCurrent -update

//go:embed guard.wasm
var wasmModule []byte

// moduleSum is the hash of the module and of the source that it is built from.
//
//go:embed guard.wasm.sum
var moduleSum string

// ModuleVersion changes with any change to the module, its meter included.
func ModuleVersion() string { return moduleSum[:12] }

// WriteGuard saves the module in folder, and returns its path for Options.GuardFile.
func WriteGuard(folder string) (string, error) {
	path, err := filepath.Abs(filepath.Join(folder, "guard.wasm"))
	if err == nil {
		err = durable.WriteFile(path, wasmModule)
	}
	if err != nil {
		return "", err
	}
	return path, nil
}

func (o *Options) moduleFile() *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: o.GuardFile}}
}

// moduleVM is the same for all the module's filters, so that Envoy compiles it once and they share an instance.
func moduleVM(module *corev3.DataSource) *wasmv3.PluginConfig_VmConfig {
	return &wasmv3.PluginConfig_VmConfig{VmConfig: &wasmv3.VmConfig{
		Code: &corev3.AsyncDataSource{Specifier: &corev3.AsyncDataSource_Local{Local: module}},
	}}
}
