package ddl

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/widerow/widerow/migrate/internal/source"
)

// oldMySQL answers as MySQL 5.7 does. The log's tests ask real servers.
type oldMySQL struct{}

func (oldMySQL) Dialect(context.Context) (source.Dialect, error) {
	return source.Dialect{Major: 5, Engine: "InnoDB", Charsets: map[string]source.Charset{
		"utf8": {DefaultCollation: "utf8_general_ci", MaxBytes: 3}, "binary": {DefaultCollation: "binary", MaxBytes: 1},
	}}, nil
}
func (oldMySQL) DatabaseCollation(context.Context, string) (string, error) { return "utf8_bin", nil }
func (oldMySQL) Holds(context.Context, string, string) (bool, error)       { return true, nil }

// format1 is a definition as the first release stored it.
const format1 = `{"name":"t","key":[0],"indexes":[{"name":"PRIMARY","columns":[0],"unique":true}],
	"columns":[{"name":"id","base":"int","type":"int(11)"},{"name":"v","base":"varchar","type":"varchar(9)","nullable":true,"charset":"utf8","collation":"utf8_bin"}],
	"foreign_keys":[{"columns":["id"],"parent":"p","parent_columns":["id"],"on_delete":"cascade"}]}`

func storedCatalog(t *testing.T) (*Catalog, *source.Table) {
	table := &source.Table{}
	if err := json.Unmarshal([]byte(format1), table); err != nil {
		t.Fatal(err)
	}
	c, err := NewCatalog(t.Context(), oldMySQL{}, "d", func(database string) bool { return database != "far" }, []*source.Table{table})
	if err != nil {
		t.Fatal(err)
	}
	return c, table
}

func TestWhatFormat1LacksIsNotGuessed(t *testing.T) {
	for sql, unknown := range map[string]bool{
		"ALTER TABLE t ADD n INT":                     false,
		"ALTER TABLE t ADD s TEXT CHARSET utf8":       false,
		"ALTER TABLE t ADD s TEXT":                    true,
		"ALTER TABLE t DROP FOREIGN KEY IF EXISTS fk": true,
		"ALTER TABLE t DROP CONSTRAINT fk":            true,
	} {
		c, _ := storedCatalog(t)
		if changes, err := c.Apply(t.Context(), Statement{SQL: sql, Database: "d"}); err != nil || len(changes) != 1 || changes[0].Unknown != unknown {
			t.Errorf("%s gives %+v, %v", sql, changes, err)
		}
	}
}

func TestSameSeesWhatChangesTheReading(t *testing.T) {
	for clause, same := range map[string]bool{
		"ADD INDEX (v), MODIFY id INT(3) DEFAULT 1":          true,
		"MODIFY id INT UNSIGNED":                             false,
		"MODIFY v VARCHAR(9) CHARSET utf8":                   false,
		"MODIFY v VARCHAR(9) COLLATE utf8_bin NOT NULL":      false,
		"RENAME COLUMN v TO w":                               false,
		"ADD UNIQUE (v)":                                     false,
		"DROP PRIMARY KEY":                                   false,
		"ADD INDEX ((id + 1))":                               false,
		"ENGINE InnoDB, ADD FOREIGN KEY (v) REFERENCES p(v)": false,
	} {
		c, table := storedCatalog(t)
		changes, err := c.Apply(t.Context(), Statement{SQL: "ALTER TABLE t " + clause, Database: "d"})
		if err != nil || len(changes) != 1 || changes[0].Unknown || Same(table, changes[0].After) != same {
			t.Errorf("%s gives %+v, %v", clause, changes, err)
		}
	}
}

func TestTablesOfOtherFollowedDatabasesBearTheirName(t *testing.T) {
	c, _ := storedCatalog(t)
	changes, err := c.Apply(t.Context(), Statement{SQL: "RENAME TABLE d.t TO u", Database: "shard"})
	if err != nil || len(changes) != 1 || changes[0].After.Name != "shard.u" || changes[0].After.ForeignKeys[0].Database != "d" {
		t.Errorf("got %+v, %v", changes, err)
	}
}

func FuzzApply(f *testing.F) {
	for _, sql := range []string{
		"ALTER TABLE t ADD (a ENUM('x') CHARSET utf8 DEFAULT 'x', UNIQUE (a)), CHANGE v w DECIMAL(5,2) DEFAULT -1.5 FIRST, RENAME u",
		"ALTER TABLE t DROP id, ALTER v SET DEFAULT x'41', CONVERT TO CHARSET utf8, RENAME INDEX `PRIMARY` TO i",
		"CREATE TABLE n (a POINT, b INT AS (a) STORED, c TIMESTAMP(3), FOREIGN KEY (b) REFERENCES t (id)) PARTITION BY KEY ()",
		"CREATE OR REPLACE UNIQUE INDEX i ON t (v(3))", "RENAME TABLE t TO far.t, far.t TO u", "DROP TABLE t, \xff", "DROP SCHEMA d", "TRUNCATE t",
		"ALTER TABLE t ADD a BINARY(99999999999) DEFAULT '', ADD b DECIMAL(9,999999999) DEFAULT 1",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		c, table := storedCatalog(t)
		before, _ := json.Marshal(table)
		for range 2 {
			changes, err := c.Apply(t.Context(), Statement{SQL: sql, Database: "d"})
			if err != nil {
				t.Fatal(err)
			}
			for _, change := range changes {
				if after := change.After; after != nil {
					after.Names(after.Key)
					beyond := func(origin int) bool { return origin >= 0 && origin >= len(change.Before.Columns) }
					if len(change.Origins) != len(after.Columns) || slices.ContainsFunc(change.Origins, beyond) {
						t.Errorf("the origins %v do not fit %+v", change.Origins, after)
					}
				}
			}
		}
		if after, _ := json.Marshal(table); !slices.Equal(before, after) {
			t.Errorf("the earlier definition became %s", after)
		}
	})
}
