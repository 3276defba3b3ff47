// Package pb holds the protobuf messages of HBase's native protocol, cut down to
// the fields in use. The field numbers are HBase's; the names are not always, and
// messages of one shape share a type.
//
// Every field is optional here, so that decoding is lenient. HBase marks many as
// required, so an encoder must set those even to a zero value.
//
// Generating needs protoc, and two plugins on the PATH:
//
//	go install google.golang.org/protobuf/cmd/protoc-gen-go github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto
package pb

//go:generate sh -c "protoc --go_out=. --go-vtproto_out=. --go_opt=module=github.com/widerow/widerow/internal/hbase/hbaserpc/pb --go-vtproto_opt=module=github.com/widerow/widerow/internal/hbase/hbaserpc/pb,features=marshal+unmarshal+size widerow/hbase/*.proto"
