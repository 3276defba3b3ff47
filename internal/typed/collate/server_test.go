package collate

import (
	"bytes"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
)

func TestMain(m *testing.M) { peers.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server answers questions about one collation.
type server struct {
	*testing.T
	*Collation
	db            *sql.DB
	kind, charset string
}

func kindsWith(c *Collation) []string {
	switch {
	case strings.Contains(c.name, "_0900_"):
		return []string{peers.MySQL84}
	case strings.Contains(c.name, "_uca1400_"):
		return []string{peers.MariaDB}
	}
	return []string{peers.MySQL84, peers.MariaDB}
}

func connect(t *testing.T, kind string, c *Collation) *server {
	db, err := peers.MySQL(t, kind).Open("mysql")
	check(t, err)
	t.Cleanup(func() { db.Close() })
	charset, _, _ := strings.Cut(c.name, "_")
	return &server{t, c, db, kind, charset}
}

// onServers leaves out the names that start with utf8_, which servers read as utf8mb3_.
func onServers(t *testing.T, test func(*server)) {
	for _, c := range all() {
		for _, kind := range kindsWith(c) {
			if !strings.HasPrefix(c.name, "utf8_") {
				t.Run(c.name+"/"+kind, func(t *testing.T) { test(connect(t, kind, c)) })
			}
		}
	}
}

func (s *server) collated(text string) string {
	return fmt.Sprintf("(CONVERT(%s USING %s) COLLATE %s)", text, s.charset, s.name)
}

// weights splits what WEIGHT_STRING returns for one character, or for a text in Unicode.
func (s *server) weights(b []byte) (weights []weight) {
	if len(b) == 1 {
		return []weight{weight(b[0])}
	}
	for pair := range slices.Chunk(b, 2) {
		weights = append(weights, weight(pair[0])<<8|weight(pair[1]))
	}
	return weights
}

// eachCharacter visits the WEIGHT_STRING of each character that the character set has in a plane.
func (s *server) eachCharacter(plane rune, visit func(rune, []byte)) {
	rows, err := s.db.Query(fmt.Sprintf(`
		WITH RECURSIVE byte (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM byte WHERE n < 255)
		SELECT n, WEIGHT_STRING(%[1]s) FROM (SELECT %[2]d + high.n * 256 + low.n AS n FROM byte high, byte low) points
		WHERE n NOT BETWEEN 55296 AND 57343 AND HEX(CONVERT(%[1]s USING utf32)) = LPAD(HEX(n), 8, '0')`,
		s.collated("CHAR(n USING utf32)"), plane<<16))
	check(s.T, err)
	for rows.Next() {
		var r rune
		var weights sql.RawBytes
		check(s.T, rows.Scan(&r, &weights))
		visit(r, weights)
	}
	check(s.T, rows.Err())
}

func (s *server) eachWeight(plane rune, visit func(rune, []weight)) {
	s.eachCharacter(plane, func(r rune, b []byte) { visit(r, s.weights(b)) })
}

// ask returns the value of an expression in A and B for each pair of texts.
func (s *server) ask(expression string, pairs [][2]string) (answers []string) {
	text := func(column string) string { return s.collated("CONVERT(UNHEX(" + column + ") USING utf8mb4)") }
	expression = strings.NewReplacer("(A", "("+text("a"), "A ", text("a")+" ", " B", " "+text("b")).Replace(expression)
	for chunk := range slices.Chunk(pairs, 20000) {
		var encoded [][2]string
		for _, pair := range chunk {
			encoded = append(encoded, [2]string{hex.EncodeToString([]byte(pair[0])), hex.EncodeToString([]byte(pair[1]))})
		}
		list, _ := json.Marshal(encoded)
		rows, err := s.db.Query("SELECT " + expression + " FROM JSON_TABLE('" + string(list) +
			"', '$[*]' COLUMNS (n FOR ORDINALITY, a VARCHAR(100) PATH '$[0]', b VARCHAR(100) PATH '$[1]')) pairs ORDER BY n")
		check(s.T, err)
		for rows.Next() {
			var answer string
			check(s.T, rows.Scan(&answer))
			answers = append(answers, answer)
		}
		check(s.T, rows.Err())
	}
	if len(answers) != len(pairs) {
		s.Fatalf("%d answers to %d questions", len(answers), len(pairs))
	}
	return answers
}

func TestEveryCharacterWeighsAsOnTheServer(t *testing.T) {
	onServers(t, func(s *server) {
		if s.name != s.id && !testsize.Full() {
			return // another name of the same table
		}
		seen := 0
		for plane := range testsize.Pick[rune](1, 17) {
			if plane > 0 && s.charset != "utf8mb4" {
				break
			}
			s.eachCharacter(plane, func(r rune, want []byte) {
				seen++
				if s.table != nil {
					if got := s.weigh(nil, string(r)); !slices.Equal(got, s.weights(want)) {
						s.Fatalf("%U weighs %X, and %X on the server", r, got, want)
					}
				} else if n, _ := strconv.ParseInt(hex.EncodeToString(want), 16, 64); n != int64(r) && string(want) != string(r) {
					s.Fatalf("%U weighs %X on the server, which is not the order of UTF-8", r, want)
				}
			})
		}
		if seen < 128 {
			s.Errorf("the server listed %d characters", seen)
		}
	})
}

// alphabets hold characters that are easily confused: cases, accents, expansions,
// contractions, what is ignored, and what sorts beside a space.
var alphabets = []string{
	"aAáÅäb \t\x00", "sSßẞſ \u00a0\u3000", "lL·\u0387ŀ x", "иИйЙ\u0306\u0301 ", "一⼀㊀中阿啊ａＡa", "😀😁\ufffd𠀀 a", "가각ᄀ\u1161\u11a8㉮",
	"เแกขา ", "\u0cc6\u0cc2\u0cd5\u0cca\u0ccb", "\u0fb2\u0f71\u0f80\u0f81\u0f72", "æÆaeEœøöÖüÜyY€ÿ", "_-~?\n\r\x7f\u200b\u00ad 0", "かがカｶゕ", "ıiIİﬁf",
}

// seededPairs returns pairs of short texts from the characters that the server's character set has.
func (s *server) seededPairs() (pairs [][2]string) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range alphabets {
		var held []rune
		var singles [][2]string
		for _, r := range alphabet {
			singles = append(singles, [2]string{string(r)})
		}
		for i, back := range s.ask("CONVERT(A USING utf8mb4)", singles) {
			if back == singles[i][0] {
				held = append(held, []rune(back)...)
			}
		}
		text := func() (text string) {
			for range random.IntN(5) {
				text += string(held[random.IntN(len(held))])
			}
			return text
		}
		for i := 0; len(held) > 0 && i < testsize.Pick(300, 5000); i++ {
			pairs = append(pairs, [2]string{text(), text()})
		}
	}
	return pairs
}

func TestSeededTextsCompareAsOnTheServer(t *testing.T) {
	onServers(t, func(s *server) {
		pairs := s.seededPairs()
		for i, want := range s.ask("STRCMP(A, B)", pairs) {
			a, b := pairs[i][0], pairs[i][1]
			if got := bytes.Compare(s.AppendKey(nil, a), s.AppendKey(nil, b)); strconv.Itoa(got) != want {
				s.Fatalf("%+q against %+q is %d, and %s on the server", a, b, got, want)
			}
		}
		pairs = slices.DeleteFunc(pairs, func(pair [2]string) bool { return strings.Contains(pair[1], "_") })
		for i, want := range s.ask("A LIKE CONCAT( B, '%')", pairs) {
			a, b := pairs[i][0], pairs[i][1]
			got := strings.HasPrefix(s.Fold(a), s.Fold(b))
			if got != (want == "1") {
				s.Fatalf("%+q starts with %+q is %v, and %s on the server", a, b, got, want)
			}
			if got && !bytes.HasPrefix(s.AppendKey(nil, a), s.KeyPrefix(b)) {
				s.Fatalf("%+q starts with %+q, but its key is outside the prefix's range", a, b)
			}
		}
	})
}
