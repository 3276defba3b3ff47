package layout

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Merge makes the edits that turned base into edited in a third file, which has
// also come from base. Where both have changed one setting, the edit wins.
func Merge(base, edited, evolved *File) (*File, error) {
	text, err := encode(mergeNodes("", base.node(), edited.node(), evolved.node()))
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// mergeNodes takes and gives nil for a setting that is absent.
func mergeNodes(path string, base, edited, evolved *yaml.Node) *yaml.Node {
	switch {
	case sameNode(base, edited):
		return evolved
	case sameNode(base, evolved):
		return edited
	case path == "/left_out" || path == "/left_out/columns":
		return mergeMappings(path, base, edited, evolved)
	case strings.HasPrefix(path, "/left_out/"):
		return mergeSets(base, edited, evolved)
	case edited == nil || evolved == nil:
		return edited
	}
	spelledOut := func(n *yaml.Node) *yaml.Node { // a column may be its type alone
		if n == nil || n.Kind != yaml.ScalarNode {
			return n
		}
		m := inline()
		m.set("type", n)
		return m.Node
	}
	if slices.ContainsFunc([]*yaml.Node{base, edited, evolved}, func(n *yaml.Node) bool { return child(n, "type") != nil }) {
		base, edited, evolved = spelledOut(base), spelledOut(edited), spelledOut(evolved)
	}
	if edited.Kind != yaml.MappingNode || evolved.Kind != yaml.MappingNode {
		return edited
	}
	return mergeMappings(path, base, edited, evolved)
}

func mergeMappings(path string, base, edited, evolved *yaml.Node) *yaml.Node {
	merged := block()
	for _, from := range []*yaml.Node{edited, evolved} {
		for i := 0; from != nil && i < len(from.Content); i += 2 {
			name := from.Content[i].Value
			if from == evolved && child(edited, name) != nil {
				continue
			}
			if n := mergeNodes(path+"/"+name, child(base, name), child(edited, name), child(evolved, name)); n != nil {
				merged.entry(name, Note{}, n)
			}
		}
	}
	return merged.Node
}

func mergeSets(base, edited, evolved *yaml.Node) *yaml.Node {
	items := func(n *yaml.Node) (words []string) {
		for i := 0; n != nil && i < len(n.Content); i++ {
			words = append(words, n.Content[i].Value)
		}
		return words
	}
	was, is, has := items(base), items(edited), items(evolved)
	has = slices.DeleteFunc(has, func(item string) bool { return slices.Contains(was, item) && !slices.Contains(is, item) })
	is = slices.DeleteFunc(is, func(item string) bool { return slices.Contains(was, item) || slices.Contains(has, item) })
	return list(append(has, is...))
}

func child(n *yaml.Node, name string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return n.Content[i+1]
		}
	}
	return nil
}

func sameNode(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
