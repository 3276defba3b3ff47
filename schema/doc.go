// Package schema is the typed layer: tables declared in a YAML file, read and
// written as Go structs, with secondary indexes and queries, on any store.
//
//	err := schema.Apply(ctx, db, schemaYAML)
//	products, err := schema.Open[Product](ctx, db, "products")
//	err = products.Insert(ctx, Product{ID: 7, Name: "Kettle", Price: 99.5, Stock: 3})
//	page, err := products.Find(ctx, schema.Where("price < ?", 100))
//
// A write changes one row atomically. The store keeps indexes and mirrors, whoever
// writes. On a folder or a widerow server, a query reads one moment.
//
// docs/schemas.md describes the file, and docs/queries.md the conditions.
package schema
