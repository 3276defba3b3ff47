// Package schema is the typed layer: tables declared in a YAML file, read and
// written as Go structs, with secondary indexes and queries, on any store.
//
//	err := schema.Apply(ctx, db, schemaYAML)
//	products, err := schema.Open[Product](ctx, db, "products")
//	err = products.Insert(ctx, Product{ID: 7, Name: "Kettle", Price: 99.5, Stock: 3})
//	page, err := products.Find(ctx, schema.Where("price < ?", 100))
//
// A write changes one row atomically. Indexes and mirrors stay right after a
// crash at any point and with writers in several processes. A query is not a
// snapshot. After a write that bypasses this package, call [MarkStale].
//
// docs/schemas.md describes the file, and docs/queries.md the conditions.
package schema
