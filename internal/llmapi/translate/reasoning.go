package translate

import "strings"

// reasoning is how much a model is asked to think. An API says it with a word or with a number of tokens.
type reasoning struct {
	// Neither isOn nor isOff is set if the client leaves it to the model.
	isOn, isOff bool
	// effort is a word of efforts, "none", or empty.
	effort string
	// budget is 0 if the client gave none.
	budget int64
	// wantsSummary is set if the client asks to see the thoughts.
	wantsSummary bool
	// least is what the lane gets in place of isOff.
	least leastThinking
}

const noEffort = "none"

// efforts are the words, each with the budget that stands for it.
var efforts = []struct {
	word   string
	budget int64
}{{"minimal", 512}, {"low", 1024}, {"medium", 8192}, {"high", 16384}, {"xhigh", 24576}, {"max", 24576}}

// turn records that the client asks for thinking, or for none.
func (r *reasoning) turn(on bool) {
	r.isOn, r.isOff = on, !on
	if !on {
		r.budget = 0
	} else if r.effort == noEffort {
		r.effort = ""
	}
}

// setEffort takes the word at o's member key, which also says whether to think at all.
func (r *reasoning) setEffort(o object, key string) {
	word := o.text(key)
	if word == nil || string(word) == "default" {
		return
	}
	if string(word) == noEffort {
		r.turn(false)
		r.effort = noEffort
		return
	}
	for _, e := range efforts {
		if strings.EqualFold(string(word), e.word) {
			r.turn(true)
			r.effort = e.word
			return
		}
	}
	o.refuseValue(key)
}

// setBudget takes a number of tokens, of which 0 is none and -1 is as many as the model likes.
func (r *reasoning) setBudget(budget value) {
	const most = 1 << 30
	if budget == nil {
		return
	}
	tokens := budget.float()
	r.turn(tokens != 0)
	r.budget = int64(min(max(tokens, 0), most))
}

// asEffort returns the client's word, or the least one that covers its budget, or "".
func (r *reasoning) asEffort() string {
	if r.effort != "" || r.budget == 0 {
		return r.effort
	}
	// Not every model knows the words beyond these.
	for _, e := range efforts[1:3] {
		if r.budget <= e.budget {
			return e.word
		}
	}
	return "high"
}

// asBudget returns the client's budget, or the one that stands for its word, or 0.
func (r *reasoning) asBudget() int64 {
	for _, e := range efforts {
		if r.budget == 0 && e.word == r.effort {
			return e.budget
		}
	}
	return r.budget
}
