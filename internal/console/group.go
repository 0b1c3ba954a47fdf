package console

import (
	"errors"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/config"
	"github.com/spillway-gateway/spillway/internal/console/ui"
	"github.com/spillway-gateway/spillway/internal/ref"
	"github.com/spillway-gateway/spillway/internal/state"
)

// groupPage shows a group's members a page at a time, since there may be too many for one form.
type groupPage struct {
	form *ui.Form
	// entry has only a name, and no owner, for a group that has no entry.
	entry    resource[config.Group]
	members  listing[memberRow]
	uses     []groupUse
	editable bool
}

type memberRow struct {
	id string
	// through says what makes them a member.
	through []string
	// known is unset for somebody who is not listed and has not signed in.
	known, removable bool
}

var errNoSuchGroup = state.Refuse(state.ErrNotFound, "no group has this name")

// loadGroupEntry is for the group that the address names. A group needs no entry.
func loadGroupEntry(r *request) (resource[config.Group], error) {
	name := r.raw.URL.Query().Get("name")
	if !catalog.IsGroupName(name) {
		return resource[config.Group]{}, errNoSuchGroup
	}
	entry, err := loadResource[config.Group](r, state.Groups, name)
	if errors.Is(err, state.ErrNotFound) {
		entry.kind, entry.Name, entry.spec.Name = state.Groups, name, name
		return entry, nil
	}
	return entry, err
}

func loadGroup(r *request) (*groupPage, error) {
	if err := r.State.RequireSeesAll(r.caller, "see the groups"); err != nil {
		return nil, err
	}
	entry, err := loadGroupEntry(r)
	if err != nil {
		return nil, err
	}
	p := &groupPage{
		form: r.form, entry: entry, uses: groupUsesIn(r.catalog.Config)[entry.Name],
		editable: r.admin && entry.Owner != state.OwnedByFile,
	}
	onList := referenceSet(entry.spec.Members)
	p.members = loadListing(r, r.State.Members(r.catalog, entry.Name), func(id string) memberRow {
		return loadMember(r, entry.Name, id, onList[id])
	})
	p.members.path, p.members.subject = groupAddress(entry.Name), ui.HiddenValue("name", entry.Name)
	hasMembers := p.members.matches > 0 || r.form.Text("q") != ""
	if entry.Owner == "" && !hasMembers && len(p.uses) == 0 {
		return nil, errNoSuchGroup
	}
	return p, nil
}

func referenceSet(references []string) map[string]bool {
	set := make(map[string]bool, len(references))
	for _, reference := range references {
		set[config.Reference(reference)] = true
	}
	return set
}

func loadMember(r *request, group, id string, onList bool) memberRow {
	row := memberRow{id: id, known: r.catalog.Person(id) != nil, removable: onList}
	if onList {
		row.through = append(row.through, "The group's list")
	}
	if person, names := entryNaming(r, id, group); names && person.Editable {
		row.through, row.removable = append(row.through, "Their own entry"), true
	} else if names && person.Owner == state.OwnedByFile {
		row.through = append(row.through, "Their entry in the file")
	} else if names {
		row.through = append(row.through, "Their own entry")
	}
	if slices.Contains(state.MembershipOf(r.catalog, id).FromProvider, group) {
		row.through = append(row.through, "Identity provider")
	}
	return row
}

// entryNaming returns a principal's entry, if it has one that names the group.
func entryNaming(r *request, id, group string) (entry resource[config.Principal], names bool) {
	kind, name := principalKind(id)
	found, err := r.State.Get(r.caller, kind, name)
	spec, isPrincipal := found.Spec.(*config.Principal)
	if err != nil || !isPrincipal {
		return entry, false
	}
	return resource[config.Principal]{found, kind, *spec}, slices.Contains(spec.Groups, group)
}

func (p *groupPage) render() ui.Page {
	name, hasEntry := p.entry.Name, p.entry.Owner != ""
	content := ui.Page{
		Title: name, Parent: groupsSection, About: g.Text("Group"),
		Actions: ui.LinkButton(with(at("usage"), "group", name), "See usage"),
		Body: g.Group{
			g.If(hasEntry, readOnlyNotice(state.Groups, p.entry.Resource)),
			p.membersCard(),
			g.If(p.editable, p.editor()),
			p.usesCard(),
			g.If(p.entry.Editable, deleteButton(p.form, state.Groups, p.entry.Resource)),
		},
	}
	if hasEntry {
		content.Tabs = tabsOf(state.Groups, name)
	}
	return content
}

// membersForm is the id by which the checkboxes in the list belong to the form below it.
const membersForm = "members-form"

func (p *groupPage) membersCard() g.Node {
	return p.members.card(ui.Empty("No members", "Those from an identity provider appear here once they have signed in."),
		ui.NodeColumn("Member, and what makes them one", memberRow.title),
		ui.NodeColumn("", func(m memberRow) g.Node {
			box := p.form.Checkbox(removePrefix+m.id, "Remove", g.Attr("form", membersForm), h.Aria("label", "Remove "+m.id))
			return g.If(p.editable && m.removable, box)
		}),
	)
}

// title has the badges below the name, since a column for them would leave a phone no room for it.
func (m memberRow) title() g.Node {
	name := ui.Link(at("people", m.id), m.id)
	if !m.known {
		name = g.Group{g.Text(m.id), h.Small(g.Text(" Not listed, and has not signed in"))}
	}
	return g.Group{name, h.Div(badges(m.through, ui.None))}
}

func (p *groupPage) editor() g.Node {
	f := p.form
	return ui.Card("Change the members", f.Post(groupAddress(p.entry.Name), h.ID(membersForm),
		membersField(f, "Add"),
		ui.Note("Those ticked above are removed. What the file or the identity provider says is changed there."),
		ui.Actions(ui.MainButton("", "Save members")),
	))
}

func (p *groupPage) usesCard() g.Node {
	reference := ref.JoinList([]string{ref.Join(ref.Group, p.entry.Name)}, "")
	unused := ui.Empty("Nothing yet", "Write `"+reference+"` in a service's permissions, or give the group a limit or a budget.")
	return ui.Card("Used for", ui.ShortTable(unused, p.uses, ui.NodeColumn("Setting", func(use groupUse) g.Node {
		if use.address == "" {
			return g.Text(use.text)
		}
		return ui.Link(use.address, use.text)
	})))
}
