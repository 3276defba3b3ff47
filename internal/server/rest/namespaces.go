package rest

import (
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/widerow/widerow/store"
)

type tableList struct {
	XMLName xml.Name    `json:"-"     xml:"TableList"`
	Tables  []tableName `json:"table" xml:"table"`
}

type tableName struct {
	Name string `json:"name" xml:"name,attr"`
}

func (l tableList) text() string {
	var text strings.Builder
	for _, table := range l.Tables {
		text.WriteString(table.Name + "\n")
	}
	return text.String()
}

func (c *call) listTables() error {
	tables, err := c.db.Tables(c.ctx)
	if err != nil {
		return err
	}
	list := tableList{Tables: []tableName{}}
	for _, table := range tables {
		list.Tables = append(list.Tables, tableName{table.Name})
	}
	return c.reply(list)
}

func (c *call) listNamespaceTables() error {
	if _, err := c.db.Namespace(c.ctx, c.subject); err != nil {
		return err
	}
	tables, err := c.db.Tables(c.ctx)
	if err != nil {
		return err
	}
	list := tableList{Tables: []tableName{}}
	for _, table := range tables {
		if namespace, name := store.SplitName(table.Name); namespace == c.subject {
			list.Tables = append(list.Tables, tableName{name})
		}
	}
	return c.reply(list)
}

type namespaceList struct {
	XMLName xml.Name `json:"-"         xml:"Namespaces"`
	Names   []string `json:"Namespace" xml:"Namespace"`
}

func (l namespaceList) text() string { return strings.Join(l.Names, "\n") + "\n" }

func (c *call) listNamespaces() error {
	namespaces, err := c.db.Namespaces(c.ctx)
	if err != nil {
		return err
	}
	var list namespaceList
	for _, namespace := range namespaces {
		list.Names = append(list.Names, namespace.Name)
	}
	return c.reply(list)
}

// namespaceModel holds the properties twice: JSON has them as an object, and XML
// as a list.
type namespaceModel struct {
	XMLName    xml.Name          `json:"-"          xml:"NamespaceProperties"`
	Properties map[string]scalar `json:"properties" xml:"-"`
	List       *propertyList     `json:"-"          xml:"properties"`

	namespace store.Namespace
}

type propertyList struct {
	Entries []property `xml:"entry"`
}

type property struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func (m namespaceModel) text() string {
	return fmt.Sprintf("{NAME => '%s'%s}", m.namespace.Name, settingsText(m.namespace.Properties))
}

func (c *call) getNamespace() error {
	namespace, err := c.db.Namespace(c.ctx, c.subject)
	if err != nil {
		return err
	}
	model := namespaceModel{namespace: namespace}
	if len(namespace.Properties) > 0 {
		model.Properties, model.List = map[string]scalar{}, &propertyList{}
	}
	for _, key := range slices.Sorted(maps.Keys(namespace.Properties)) {
		model.Properties[key] = scalar(namespace.Properties[key])
		model.List.Entries = append(model.List.Entries, property{key, namespace.Properties[key]})
	}
	return c.reply(model)
}

// sentNamespace reads the body, which is optional.
func (c *call) sentNamespace() (store.Namespace, error) {
	namespace := store.Namespace{Name: c.subject, Properties: map[string]string{}}
	var model namespaceModel
	if c.r.ContentLength != 0 {
		if err := c.decodeBody(&model, maxOtherBody); err != nil {
			return namespace, err
		}
	}
	for key, value := range model.Properties {
		namespace.Properties[key] = string(value)
	}
	if model.List != nil {
		for _, entry := range model.List.Entries {
			namespace.Properties[entry.Key] = entry.Value
		}
	}
	return namespace, nil
}

func (c *call) createNamespace() error {
	namespace, err := c.sentNamespace()
	if err == nil {
		err = c.db.CreateNamespace(c.ctx, namespace)
	}
	if err == nil {
		c.w.WriteHeader(http.StatusCreated)
	}
	return err
}

func (c *call) alterNamespace() error {
	namespace, err := c.sentNamespace()
	if err == nil {
		err = c.db.AlterNamespace(c.ctx, namespace)
	}
	if errors.Is(err, store.ErrNoNamespace) {
		return statusErrorf(http.StatusForbidden, "%w; POST creates it", err)
	}
	return err
}

func (c *call) dropNamespace() error {
	err := c.db.DropNamespace(c.ctx, c.subject)
	if errors.Is(err, store.ErrNoNamespace) {
		return err
	}
	return refusedByMaster(err)
}
