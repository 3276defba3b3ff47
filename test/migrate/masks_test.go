package migrate_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

const maskSecret = "a secret for the tests"

func hashed(text string) string {
	mac := hmac.New(sha256.New, []byte(maskSecret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// everything returns all that the target holds, with old versions and deleted cells.
func (w *world) everything() string {
	var all strings.Builder
	for _, table := range must(w.Target.Tables(w.Context()))(w.T) {
		fmt.Fprintln(&all, table)
		for row, err := range w.Target.Scan(w.Context(), table.Name, store.Scan{Raw: true, Select: store.Select{Versions: store.AllVersions}}) {
			all.WriteString(rowText(must(row, err)(w.T).Key, row.Cells))
		}
	}
	return all.String()
}

func rowText(key []byte, cells []cell.Cell) string {
	text := string(key)
	for _, c := range cells {
		text += fmt.Sprintf(" %s=%s", c.Qualifier, c.Value)
	}
	return text + "\n"
}

// witness keeps each state and journal, which later ones replace in the target.
type witness struct {
	store.Store
	mu   sync.Mutex
	seen strings.Builder
}

func (s *witness) Apply(ctx context.Context, table string, changes ...store.Change) ([]store.Outcome, error) {
	s.mu.Lock()
	for _, change := range changes {
		for _, m := range change.Mutations {
			s.seen.WriteString(rowText(m.Row, m.Cells))
		}
	}
	s.mu.Unlock()
	return s.Store.Apply(ctx, table, changes...)
}

func TestAMaskedValueIsWrittenNowhere(t *testing.T) {
	eachSource(t, func(w *world) {
		target := &witness{Store: w.Target}
		w.Target, w.Source.MaskSecret = target, maskSecret
		w.sql(`CREATE TABLE city (id INT PRIMARY KEY); INSERT INTO city VALUES (1), (2);
			CREATE TABLE people (phone VARCHAR(20) PRIMARY KEY, name VARCHAR(20), pay INT, age INT, city INT, FOREIGN KEY (city) REFERENCES city (id) ON DELETE SET NULL);
			INSERT INTO people SELECT CONCAT('SECRET', n), '张SECRET三', 987654321, 1, 1 + n % 2 FROM ` + numbers(900) + `;
			CREATE TABLE calls (phone VARCHAR(20), note TEXT); INSERT INTO calls VALUES ('SECRET1', '王五'), ('SECRET1', '王五'), ('SECRET2', NULL);
			CREATE TABLE cards (number VARCHAR(20) PRIMARY KEY, city INT, slot INT, UNIQUE (city, slot)); INSERT INTO cards VALUES ('SECRET7', 1, 1)`)
		w.use(`tables:
  people:
    from: people
    key: "{phone}"
    fields: {phone: {type: string, mask: hash}}
    families: {d: {versions: 3, columns: {name: {type: string, mask: keep 1 1}, pay: {type: int32, mask: constant 0}, age: int8, city: int32}}}
    indexes: {by_name: [name]}
  calls:
    from: calls
    key: "{n}"
    fields: {n: {type: string, from: $row}}
    families: {d: {columns: {phone: {type: string, mask: hash}, note: {type: string, mask: keep 1 1}}}}
  cards:
    key: "{city}"
    families: {d: {from: cards, qualifier: "{slot}", value: {type: string, from: number, mask: hash}, child_key: [number]}}
left_out: {tables: [city]}`)
		w.interruptCopy("people")
		w.run()
		w.sql(`DELETE FROM people WHERE phone > 'SECRET1'; UPDATE people SET name = '李SECRET四' WHERE phone = 'SECRET1'; UPDATE people SET phone = 'SECRETx' WHERE phone = 'SECRET0';
			DELETE FROM city WHERE id = 2; INSERT INTO cards VALUES ('SECRET8', 1, 2); DELETE FROM calls WHERE phone = 'SECRET1' LIMIT 1`)
		w.run()
		w.mentions(strings.Join(w.cells("people"), "\n"), hashed("SECRET1")+" d:age=1 d:name=李******四 d:name=张******三 d:pay=0", hashed("SECRETx")+" d:age=1 d:city=1 d:name=张******三 d:pay=0")
		w.holdsAsSource("calls", fmt.Sprintf("SELECT '**', '%s' UNION SELECT NULL, '%s'", hashed("SECRET1"), hashed("SECRET2")), "note", "phone")
		w.holds("cards", "1 d:1="+hashed("SECRET7")+" d:2="+hashed("SECRET8"))
		w.sql("INSERT INTO people VALUES ('SECRETy', 'xSECRETx', 987654321, 300, 1)")
		w.runFails(hashed("SECRETy"), "does not fit")

		all := w.everything() + target.seen.String()
		w.mentions(all, "journal_parts", "does not fit", "_links-")
		for _, value := range []string{"SECRET", base64.StdEncoding.EncodeToString([]byte("SECRET")), "王五", "987654321", "\x3a\xde\x68\xb1", maskSecret} {
			if i := strings.Index(all, value); i >= 0 {
				w.Errorf("the target got %q: %q", value, all[max(0, i-80):i+len(value)])
			}
		}
		w.Source.MaskSecret += "!"
		w.runFails("WIDEROW_MASK_SECRET is not the secret")
	})
}

func TestMasksAndFiltersThatCannotHoldAreRefusedByName(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	w.sql(`CREATE TABLE p (id VARCHAR(9) PRIMARY KEY); CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, v VARCHAR(9), tail CHAR(4) AS (RIGHT(v, 4)), owner VARCHAR(9), friend VARCHAR(9),
		odd VARCHAR(9) COLLATE utf8mb4_czech_ci, FOREIGN KEY (owner) REFERENCES p (id) ON DELETE CASCADE, FOREIGN KEY (friend) REFERENCES t (id)); INSERT INTO t (id, v) VALUES ('a', 'b')`)
	use := func(settings, columns string) {
		w.use(`tables: {t: {from: t, key: "{id}", ` + settings + ` families: {d: {columns: {` + columns + `}}}}}`)
	}
	const masked = "v: {type: string, mask: hash}"
	use("", masked)
	w.runFails("t.v", "WIDEROW_MASK_SECRET")
	w.Source.MaskSecret = maskSecret
	for _, c := range []struct{ settings, columns, says string }{
		{"", masked + ", again: {type: string, from: v}", "t.again takes it unmasked"},
		{"", masked + ", tail: string", "tail is generated from it"},
		{"where: v = 'b',", masked, "the where of wide table t takes it unmasked"},
		{"", "owner: {type: string, mask: hash}", "cascading foreign key from t to p"},
		{"", "friend: {type: string, mask: hash}", "mask both or neither"},
		{"fields: {id: {type: string, mask: keep 1 1}},", "", "in the table's key"},
		{"", "v: {type: int32, mask: hash}", "needs the type string"},
		{"", "v: {type: int32, mask: constant none}", "the mask of v"},
		{"", "v: {type: string, length: 9, mask: hash}", "change its type, length or labels"},
		{"", "v: {type: string, mask: md5}", "is not a mask"},
		{"where: odd = 'b',", "", "utf8mb4_czech_ci"},
		{"where: key = 'b',", "", `no field "key"`},
		{"where: {p: id = 'b'},", "", "p is not one of the table's sources"},
	} {
		use(c.settings, c.columns)
		w.runFails(c.says)
	}
	use("", "v: string")
	w.run()
	for _, column := range []string{"v: {type: int32, mask: constant 0}", masked} {
		use("", column)
		w.runFails("v gets a mask", "drop the table")
		_, err := w.Migration.Run(t.Context(), migrate.RunOptions{Resync: true})
		w.refused(err, nil, "v gets a mask", "drop the table")
	}
	if err := errors.Join(w.Target.DisableTable(t.Context(), "t"), w.Target.DropTable(t.Context(), "t")); err != nil {
		t.Fatal(err)
	}
	w.resync()
	w.same("the rows", w.cells("t"), []string{"a d:v=" + hashed("b")})
}

func TestRowsEnterAndLeaveAFilter(t *testing.T) {
	each(t, func(w *world) {
		const condition = "(city = 'zurich' or code = 'a') and not n between 5 and 6 and p is not null"
		w.sql(`CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (1), (2);
			CREATE TABLE t (id INT PRIMARY KEY, city VARCHAR(9), code VARCHAR(9) COLLATE utf8mb4_bin, n DECIMAL(4,1), p INT, slot INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL);
			INSERT INTO t VALUES (1,'Zürich','',1,1,1), (2,'Bern','A',1,1,1), (3,'Bern','a ',1,2,3), (4,'zurich','',5.5,1,4), (5,'zurich','',NULL,1,NULL)`)
		w.use(`tables: {t: {from: t, where: "` + condition + `", key: "{slot}", families: {d: {columns: {id: int32}}}}}`)
		w.leaveOut("tables: [p], columns: {t: [city, code, n, p]}")
		w.run()
		w.holds("t", "1 d:id=1", "3 d:id=3")
		for _, change := range []string{"UPDATE t SET n = 6.1 WHERE id = 4", "UPDATE t SET code = 'a', city = NULL WHERE id = 2; UPDATE t SET id = id",
			"DELETE FROM p WHERE id = 2", "INSERT INTO t VALUES (6,'ZURICH','',0,1,6), (7,'x','',0,1,6)"} {
			w.sql("BEGIN; UPDATE t SET city = 'Basel' WHERE id = 1; " + change + "; COMMIT")
			w.run()
			w.holdsAsSource("t", "SELECT id FROM t WHERE "+condition, "id")
		}
		w.holds("t", "1 d:id=2", "4 d:id=4", "6 d:id=6")
	}, peers.MariaDB)
}
