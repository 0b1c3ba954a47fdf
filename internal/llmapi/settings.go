package llmapi

import (
	"bytes"
	"slices"
)

// Settings are a request's tools and every parameter that has no field of its own. Providers keep adding
// ones that name a model or lift the maximum, so all of them are searched, at any depth and in any spelling.
// Only what a client fills freely, such as a schema or metadata, is left out.

// settings passes the value of key, with every setting that it holds.
func (s *scan) settings(key []byte) {
	switch s.Peek() {
	case '[':
		for more := s.Enter(']'); more; more = s.Next(']') {
			s.settings(key)
		}
	case '{':
		s.settingsObject(key)
	default:
		s.value()
	}
}

func (s *scan) settingsObject(parent []byte) {
	// The parameters of a tool that the provider runs are settings, but those of the client's own are a
	// schema. The type that tells which may come after them.
	var hosted bool
	isTool := isToolKey(s.fold(parent))
	var tool hostedTool
	var inParameters span // of s.otherModels
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.promptKey()
		switch name := s.fold(key); string(name) {
		case "type":
			kind := s.rawValue()
			hosted = hosted || !isClientTool(kind)
			s.output.noteType(kind)
			if isTool && !runsOnClient(kind) {
				s.bound.openEnded = true
				tool.kind = kind
			}
		case "maxuses":
			tool.maxUses = amount(s.rawValue())
		case "parameters":
			inParameters.from = len(s.otherModels)
			openEnded, tools := s.bound.openEnded, s.hosted
			s.settings(parent)
			s.bound.openEnded, s.hosted = openEnded, tools // the tool's type decides those
			inParameters.to = len(s.otherModels)
		default:
			s.setting(parent, key, name)
		}
	}
	s.hosted.add(tool)
	if !hosted {
		s.otherModels = slices.Delete(s.otherModels, inParameters.from, inParameters.to)
	}
}

func isClientTool(kind []byte) bool {
	return string(kind) == `"function"` || string(kind) == `"custom"` || string(kind) == `"tool_search"`
}

// setting passes the value of key, whose folded form is name. At the top of the body, parent is nil.
func (s *scan) setting(parent, key, name []byte) {
	s.noteStateSetting(name)
	if namesModel(name, parent == nil) {
		s.otherModel(parent, key)
		return
	}
	if s.outputSetting(name) || s.toolSetting(name) {
		return
	}
	s.noteOpenEndedSetting(name)
	switch string(name) {
	case "messages", "input", "system", "contents", "content", "systeminstruction":
		if parent == nil {
			s.messages(key, s.message)
		} else {
			s.content(false)
		}
	case "inputimagemask", "imagedata", "promptembeds", "multimodaldata":
		s.content(true)
	case "source": // of a skill that is sent inline
		s.content(s.Peek() == '{')
	case "variables":
		s.variables()
	case "multiagent":
		s.multiAgent()
	default:
		if isFreeForm(name) {
			s.value()
		} else {
			s.settings(key)
		}
	}
}

// variables passes those of a prompt template. The client chooses their names, and each may be a file.
func (s *scan) variables() {
	if s.Peek() != '{' {
		s.value()
		return
	}
	for more := s.Enter('}'); more; more = s.Next('}') {
		s.promptKey()
		s.content(false)
	}
}

// multiAgent passes the settings of subagents, which have no maximum together.
func (s *scan) multiAgent() {
	if s.Peek() != '{' {
		s.value()
		return
	}
	for more := s.Enter('}'); more; more = s.Next('}') {
		key := s.promptKey()
		if name := s.fold(key); string(name) == "enabled" {
			enabled := isOn(s.rawValue())
			s.output.unbounded = s.output.unbounded || enabled
		} else {
			s.setting([]byte("multi_agent"), key, name)
		}
	}
}

// isFreeForm reports whether the keys under name are the client's own, and so mean nothing to a provider.
func isFreeForm(name []byte) bool {
	switch string(name) {
	case "function", "functions", "functiondeclarations", "inputexamples", "annotations", "configs",
		"properties", "$defs", "definitions", "default", "const", "enum", "examples",
		"responseformat", "outputformat", "format", "guidedjson", "structuredoutputs",
		"prediction", "documents", "promptvariables", "labels", "tags", "trace", "filters", "env", "logitbias",
		"custominputs", "usagecontext":
		return true
	default:
		return hasSuffix(name, "schema", "metadata", "headers", "kwargs")
	}
}

func hasSuffix(name []byte, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return bytes.HasSuffix(name, []byte(suffix)) })
}
