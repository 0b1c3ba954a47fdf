package doctor

import (
	"context"
	"errors"
	"net/http"

	"github.com/spillway-gateway/spillway/internal/cloud"
	"github.com/spillway-gateway/spillway/internal/provider"
)

// ask checks the credential and the model of an endpoint's server that has been reached.
func (s *server) ask(ctx context.Context, by *route) []Finding {
	var signer *cloud.Credential
	if s.signIn != nil {
		var err error
		signer, err = s.signIn()
		if err != nil {
			return credentialFailure(checkCredential.Is(Failed, "cannot sign in to %s: %v", s.lane.Upstream.Identity.Cloud, err).
				WithFix("Give this process an identity in that cloud, or use upstream_key in place of auth."))
		}
	}
	j := judge{endpoint: s.lane.Endpoint, quoter: s.quoter(signer), hint: "; --spend would try it with a real call"}
	call, isSmall := smallestCallTo(s.lane)
	if s.Spend || !isSmall {
		j.hint = ""
	}
	if s.Spend && isSmall && !s.hasSpent.Swap(true) {
		a, err := s.send(ctx, by, call, s.credentialFor(call, signer))
		if err != nil {
			return s.unanswered(call, err, j.quoter)
		}
		return j.call(a)
	}

	probe, r := probeOf(s.lane)
	if !probe.Exists() {
		return neitherChecked("the provider has no free request for this endpoint" + j.hint)
	}
	credential := s.credentialFor(r, signer)
	a, err := s.send(ctx, by, r, credential)
	if err != nil {
		return s.unanswered(r, err, j.quoter)
	}
	if findings := j.refusedProbe(probe, a); findings != nil {
		return findings
	}
	return []Finding{s.acceptedCredential(ctx, by, probe, r, credential != nil, j.hint), j.model(probe, a)}
}

// acceptedCredential says what it proves that the probe r was answered. A server that may answer anybody is
// asked again without the key.
func (s *server) acceptedCredential(
	ctx context.Context, by *route, probe provider.Probe, r request, wasSent bool, hint string,
) Finding {
	if !wasSent {
		return checkCredential.Is(NotChecked, "there is no upstream_key, and %s needed none%s", r, hint)
	}
	if probe.MayBePublic {
		a, err := s.send(ctx, by, r, nil)
		needsKey := err == nil && a.status >= http.StatusBadRequest && a.status <= http.StatusNotFound
		if !needsKey {
			return checkCredential.Is(NotChecked, "the key may be wrong, since %s is not refused without it%s", r, hint)
		}
	}
	return checkCredential.Is(OK, "accepted for %s", r)
}

func (s *server) unanswered(r request, err error, q quoter) []Finding {
	f := checkAnswer.Is(Failed, "%s got no answer: %s", r, q.quote(err.Error())).
		WithFix("Check the scheme and the port in the URL, and read the server's log.")
	if errors.Is(err, context.DeadlineExceeded) {
		f = checkAnswer.Is(Failed, "%s was not answered within %s", r, s.Timeout).
			WithFix("Read the server's log. If it is only slow, raise --timeout.")
	}
	return badAnswer(f)
}

func neitherChecked(why string) []Finding {
	return []Finding{checkCredential.Is(NotChecked, "%s", why), checkModel.Is(NotChecked, "%s", why)}
}

func badAnswer(f Finding) []Finding {
	return append([]Finding{f}, neitherChecked("there was no usable answer")...)
}

func credentialFailure(f Finding) []Finding {
	return []Finding{f, checkModel.Is(NotChecked, "the credential failed")}
}
