package gateways

import (
	"encoding/base64"
	"flag"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, `rewrite the transcripts' "=" lines with the answers of HBase's own gateways`)

// A transcript is a text file of requests, one to a line, each followed by:
//
//	= the answer of HBase's own gateway
//	~ the answer of widerow's, only where the docs list a difference
//
// In both directions `text` stands for its base64, with Go's escapes, and NS for
// the test's own namespace.
type transcript struct {
	path  string
	steps []step
}

type step struct {
	preamble             string // comments and empty lines
	line                 int
	request, hbase, ours string
}

// A client sends one request, and describes the answer.
type client func(t *testing.T, request string) string

func readTranscript(t *testing.T, path string) *transcript {
	text, err := os.ReadFile(path)
	check(t, err)
	script, preamble := &transcript{path: path}, ""
	for i, line := range strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), "\n") {
		switch {
		case line == "" || line[0] == '#':
			preamble += line + "\n"
		case line[0] == '=':
			script.steps[len(script.steps)-1].hbase = line[2:]
		case line[0] == '~':
			script.steps[len(script.steps)-1].ours = line[2:]
		default:
			script.steps, preamble = append(script.steps, step{preamble: preamble, line: i + 1, request: line}), ""
		}
	}
	return script
}

// checkWiderow plays the transcript to one of our gateways.
func (s *transcript) checkWiderow(t *testing.T, namespace string, send client) {
	for _, step := range s.steps {
		want := step.hbase
		if step.ours != "" {
			if want = step.ours; want == step.hbase {
				t.Errorf("%s:%d: the listed difference is none", s.path, step.line)
			}
		}
		s.compare(t, step, step.play(t, namespace, send), want)
	}
}

// checkHBase plays the transcript to HBase's own gateway.
func (s *transcript) checkHBase(t *testing.T, namespace string, send client) {
	var text strings.Builder
	for _, step := range s.steps {
		got := step.play(t, namespace, send)
		if !*update {
			s.compare(t, step, got, step.hbase)
		}
		text.WriteString(step.preamble + step.request + "\n= " + got + "\n")
		if step.ours != "" {
			text.WriteString("~ " + step.ours + "\n")
		}
	}
	if *update {
		check(t, os.WriteFile(s.path, []byte(text.String()), 0o644))
	}
}

func (s *transcript) compare(t *testing.T, step step, got, want string) {
	if got != want {
		t.Errorf("%s:%d: %s\n got: %s\nwant: %s", s.path, step.line, step.request, got, want)
	}
}

var (
	backquoted  = regexp.MustCompile("`[^`]*`")
	namespaceNS = regexp.MustCompile(`\bNS`)
	base64Field = regexp.MustCompile(`(?:"(?:key|column|\$|value|startKey|endKey)":"|(?:key|column|X-Row|X-Column)="|timestamp="\d+">)([\w+/=]+)`)

	// What differs from one run to the next.
	clockReading = regexp.MustCompile(`\b\d{13}\b`)
	regionDigest = regexp.MustCompile(`\b[0-9a-f]{32}\b`)
	address      = regexp.MustCompile(`(localhost|127\.0\.0\.1)(:|","port":)\d+`)
)

func (s step) play(t *testing.T, namespace string, send client) string {
	request := backquoted.ReplaceAllStringFunc(namespaceNS.ReplaceAllString(s.request, namespace), func(quoted string) string {
		text, err := strconv.Unquote(`"` + strings.Trim(quoted, "`") + `"`)
		check(t, err)
		return base64.StdEncoding.EncodeToString([]byte(text))
	})
	answer := base64Field.ReplaceAllStringFunc(send(t, request), func(field string) string {
		encoded := base64Field.FindStringSubmatch(field)[1]
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		check(t, err)
		quoted := strconv.Quote(string(decoded))
		return strings.TrimSuffix(field, encoded) + "`" + quoted[1:len(quoted)-1] + "`"
	})
	answer = strings.ReplaceAll(answer, namespace, "NS")
	answer = clockReading.ReplaceAllString(answer, "NOW")
	answer = regionDigest.ReplaceAllString(answer, "DIGEST")
	return address.ReplaceAllString(answer, "HOST${2}PORT")
}
