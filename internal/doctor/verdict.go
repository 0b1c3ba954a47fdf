package doctor

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/guard"
	"github.com/spillway-gateway/spillway/internal/llmapi/meter"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// judge turns an endpoint's answers into findings.
type judge struct {
	endpoint *catalog.Endpoint
	quoter
	// hint ends the message of what was not checked, if a real call could check it.
	hint string
}

const checkURL = "Check the URL, which should be the base URL that the provider's SDK takes."

// call judges the answer to a real call.
func (j judge) call(a answer) []Finding {
	format := meter.Errors
	if a.status == http.StatusOK {
		format = meter.FormatOf(string(a.to.api))
	}
	m := meter.New(format, meter.Options{})
	m.Write(a.body, true)
	if a.status == http.StatusOK && m.Begun() {
		return []Finding{
			checkCredential.Is(OK, "the server took %s", a.to),
			checkModel.Is(OK, "%s answered a real call", j.endpoint.UpstreamModel),
		}
	}
	fault, _ := guard.JudgeBody(a.status, m, true)
	if findings := j.knownFault(a, fault); findings != nil {
		return findings
	}
	if fault == guard.NotFound {
		return badAnswer(checkAnswer.Is(Failed, "%s", j.describe(a)).WithFix("%s Check upstream_model too.", checkURL))
	}
	return badAnswer(checkAnswer.Is(Warning, "%s", j.describe(a)).
		WithFix("That is expected of a model that is not for %s calls. Otherwise, check provider and apis.", a.to.api))
}

// refusedProbe judges the answer to a probe, unless that is the one which was asked for.
func (j judge) refusedProbe(probe provider.Probe, a answer) []Finding {
	if a.status == http.StatusOK {
		return j.strangeAnswer(probe, a)
	}
	message := strings.ToLower(messageIn(a.body))
	isSaid := func(excuse string) bool { return strings.Contains(message, excuse) }
	if slices.ContainsFunc(probe.Excuses, isSaid) {
		return []Finding{
			checkCredential.Is(NotChecked, "calls may work though %s", j.describe(a)),
			checkModel.Is(NotChecked, "the provider declined the free request%s", j.hint),
		}
	}
	m := meter.New(meter.Errors, meter.Options{})
	m.Write(a.body, true)
	fault, _ := guard.JudgeBody(a.status, m, true)
	if findings := j.knownFault(a, fault); findings != nil {
		return findings
	}
	// A server that is merely compatible may lack this request, and serve calls all the same.
	return badAnswer(checkAnswer.Is(Warning, "%s", j.describe(a)).
		WithFix("%s If it is, the server lacks only this free request%s.", checkURL, j.hint))
}

// strangeAnswer returns nil for a 200 that has what the probe asks for.
func (j judge) strangeAnswer(probe provider.Probe, a answer) []Finding {
	switch {
	case !gjson.ValidBytes(a.body):
		return badAnswer(checkAnswer.Is(Failed, "%s was answered with something other than JSON", a.to).WithFix(checkURL))
	case !gjson.GetBytes(a.body, probe.Member).Exists():
		return badAnswer(checkAnswer.Is(Warning, "the answer to %s has no %q", a.to, probe.Member).WithFix(checkURL))
	}
	return nil
}

// knownFault words a fault that means the same for a probe as for a call. It returns nil for any other.
func (j judge) knownFault(a answer, fault guard.Fault) []Finding {
	said := j.describe(a)
	switch {
	case a.status >= http.StatusMultipleChoices && a.status < http.StatusBadRequest:
		return badAnswer(checkAnswer.Is(Failed, "%s was redirected to %s", a.to, j.quote(withoutQuery(a.location))).
			WithFix("Spillway follows no redirect. Give the URL at which the server itself answers."))
	case fault == guard.KeyRejected:
		return credentialFailure(checkCredential.Is(Failed, "%s", said).WithFix("%s", j.credentialFix()))
	case fault == guard.Forbidden:
		return credentialFailure(checkCredential.Is(Failed, "%s", said).
			WithFix("%s Check too that it may use this model, and from this machine.", j.credentialFix()))
	case fault == guard.OutOfCredit, fault == guard.AccountBarred:
		return credentialFailure(checkCredential.Is(Failed, "%s", said).WithFix("Settle this in the provider's account."))
	case fault == guard.ModelMissing, fault == guard.NotFound && j.namesModel(messageIn(a.body)):
		return []Finding{
			checkCredential.Is(NotChecked, "the model was not found"),
			checkModel.Is(Failed, "%s", said).WithFix("Set upstream_model to the name that the provider knows."),
		}
	case fault == guard.RateLimited:
		return badAnswer(checkAnswer.Is(Warning, "%s", said).WithFix("Try again later, or ask the provider for a higher limit."))
	case fault == guard.ServerError:
		return badAnswer(checkAnswer.Is(Failed, "%s", said).WithFix("Read the server's log, or the provider's status page."))
	}
	return nil
}

func (j judge) credentialFix() string {
	switch u := j.endpoint.Upstream; {
	case u.Identity != nil:
		return "Give the identity that this process has in the cloud the right to call models."
	case u.KeyValue == "":
		return "Give the endpoint its key in upstream_key."
	}
	return fmt.Sprintf("Correct the key in upstream_key or upstream_key_file, and check that the server is of the provider %s.",
		j.endpoint.Provider.Name)
}

// namesModel tells a 404 for the model from one for the path.
func (j judge) namesModel(message string) bool {
	const apart = `[^\w.-]`
	name := regexp.MustCompile(`(^|` + apart + `)` + regexp.QuoteMeta(j.endpoint.UpstreamModel) + `\.?($|` + apart + `)`)
	return name.MatchString(message)
}

// model judges the answer to a probe that succeeded.
func (j judge) model(probe provider.Probe, a answer) Finding {
	name := j.endpoint.UpstreamModel
	switch {
	case j.endpoint.PassesName:
		return checkModel.Is(NotChecked, "each call names its own")
	case probe.Shows == provider.ModelExists:
		return checkModel.Is(OK, "the provider knows %s", name)
	case probe.Shows == provider.ModelList:
		return j.modelIn(gjson.GetBytes(a.body, probe.Member).Array())
	}
	return checkModel.Is(NotChecked, "no free request shows whether %s can be called%s", name, j.hint)
}

func (j judge) modelIn(list []gjson.Result) Finding {
	name := j.endpoint.UpstreamModel
	// Ollama lists a name with its tag, and Google with a prefix. Both take it bare.
	spellings := []string{name, name + ":latest", "models/" + name}
	var listed []string
	for _, entry := range list {
		id := entry.Get("id").String()
		if slices.Contains(spellings, id) {
			return checkModel.Is(OK, "the server lists %s", name)
		}
		listed = append(listed, id)
	}
	// A gateway that passes names on may list a pattern.
	matches := func(id string) bool {
		prefix, isPattern := strings.CutSuffix(id, "*")
		return isPattern && strings.HasPrefix(name, prefix)
	}
	if slices.ContainsFunc(listed, matches) {
		return checkModel.Is(NotChecked, "the server lists only a pattern that matches %s%s", name, j.hint)
	}
	status := Failed
	// With one model, llama.cpp serves that whatever a call names.
	if len(list) == 1 && list[0].Get("owned_by").String() == "llamacpp" {
		status = Warning
	}
	others := cmp.Or(config.Suggest(name, slices.Values(listed)), "; it lists "+cmp.Or(firstFew(listed), "none"))
	return checkModel.Is(status, "the server does not list %s%s", name, j.quoteNames(others)).
		WithFix("Set upstream_model to a listed name, unless the server takes others too%s.", j.hint)
}

// describe says what a refusal was.
func (j judge) describe(a answer) string {
	said := fmt.Sprintf("%s got %d", a.to, a.status)
	if message := messageIn(a.body); message != "" {
		said += ": " + j.quote(message)
	}
	return said
}

// messageIn returns the words of an error in any provider's form, or a body that is plain text.
func messageIn(body []byte) string {
	if !gjson.ValidBytes(body) {
		if strings.HasPrefix(http.DetectContentType(body), "text/plain") {
			return string(body)
		}
		return ""
	}
	for _, found := range gjson.GetManyBytes(body, "error.message", "message", "Message", "detail", "error") {
		if found.Type == gjson.String {
			return found.Str
		}
	}
	return ""
}
