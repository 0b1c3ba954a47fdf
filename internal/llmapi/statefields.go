package llmapi

// This file lists the keys under which a request names state, and has what Parse's one pass needs to tell
// whether a request may have any. Only then is it searched (statescan.go).

// stateField is a key whose value is an id, a list of ids, or an object that has one.
type stateField struct {
	kind  StateKind
	space idSpace
	// inner is the folded key of the id, where the value is an object. With onlyInner, a bare string is no id.
	inner     string
	onlyInner bool
	// noun and param are how a provider speaks of it in an error.
	noun, param string
}

var (
	previousResponse = &stateField{kind: Held, noun: "Previous response", param: "previous_response_id"}
	storedItem       = &stateField{kind: Held, noun: "Item", param: "input"}
	sealedItem       = &stateField{kind: Sealed, noun: "Item", param: "input"}
	storedFile       = &stateField{kind: Uploaded, space: fileIDs, noun: "File"}
	geminiFile       = &stateField{kind: Uploaded, space: fileIDs, noun: "File"}
	storedContainer  = &stateField{kind: Uploaded, inner: "id", noun: "Container"}
	storedIndex      = &stateField{kind: Uploaded, space: fileIDs, noun: "Vector store"}
	storedCache      = &stateField{kind: Uploaded, space: fileIDs, noun: "Cached content"}
	storedPrompt     = &stateField{
		kind: Uploaded, space: fileIDs, inner: "id", onlyInner: true, noun: "Prompt", param: "prompt",
	}
	storedAudio     = &stateField{kind: Held, inner: "id", onlyInner: true, noun: "Audio"}
	anyConversation = &stateField{kind: Held, inner: "id", noun: "Conversation", param: "conversation"}
	messageThread   = &stateField{kind: Held, inner: "previousmessageid", onlyInner: true, noun: "Message"}
	mcpSession      = &stateField{kind: Session, space: sessionIDs, noun: "Session"}
)

// stateFieldNamed returns the field with this folded name, or nil. Servers accept each other's settings
// and parts, so each is looked for at any depth and in every API.
func stateFieldNamed(name []byte) *stateField {
	switch string(name) {
	case "previousresponseid":
		return previousResponse
	case "approvalrequestid":
		return storedItem
	case "fileid", "fileids":
		return storedFile
	case "fileuri":
		return geminiFile
	case "container", "containerid":
		return storedContainer
	case "vectorstoreids", "filesearchstorenames":
		return storedIndex
	case "cachedcontent":
		return storedCache
	case "prompt":
		return storedPrompt
	case "audio":
		return storedAudio
	case "conversation":
		return anyConversation
	case "thread":
		return messageThread
	}
	return nil
}

// topStateField is stateFieldNamed for the top of a request, where an API may have a field of its own.
func (s *spec) topStateField(name []byte) *stateField {
	if field := s.stateFields[string(name)]; field != nil {
		return field
	}
	return stateFieldNamed(name)
}

// isSealKey reports whether a folded name is that of encrypted reasoning or a signature.
func isSealKey(name []byte) bool {
	return string(name) == "encryptedcontent" || string(name) == "signature" || string(name) == "thoughtsignature"
}

// holdsNoState reports whether what stands under a folded name is never loaded by a provider, whatever it
// looks like. Such are a tool's arguments, and the files that an earlier answer only cited.
func holdsNoState(name []byte) bool {
	switch string(name) {
	case "text", "input", "arguments", "args", "functioncall", "response", "results", "cachecontrol":
		return true
	}
	return isFreeForm(name)
}

// noteStateSetting takes the folded name of the setting whose value comes next.
func (s *scan) noteStateSetting(name []byte) {
	isSet := s.spec.topStateField(name) != nil && s.Peek() != 'n'
	s.mayHaveState = s.mayHaveState || isSet
}

// noteOtherPartKey takes a key of a part, whose value comes next and is not looked into.
func (s *scan) noteOtherPartKey(key []byte) {
	if s.mayHaveState || isCommonPartKey(key) {
		return
	}
	name, first := s.fold(key), s.Peek()
	leadsFurther := (first == '{' || first == '[') && !holdsNoState(name)
	isItemID := s.spec.hasItems && string(name) == "id"
	s.mayHaveState = leadsFurther || isItemID || isSealKey(name) || stateFieldNamed(name) != nil
}

// isCommonPartKey spares the keys that fill a long conversation from being folded. None of them names state.
func isCommonPartKey(key []byte) bool {
	switch string(key) {
	case "text", "name", "input", "function", "arguments", "call_id", "tool_call_id", "tool_use_id", "is_error":
		return true
	}
	return false
}
