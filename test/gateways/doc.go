// Package gateways tests the Thrift and REST gateways with other people's
// clients, and against HBase's own gateways.
package gateways
