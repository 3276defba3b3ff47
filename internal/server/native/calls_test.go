package native

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/server/limit"
	"github.com/widerow/widerow/store"
)

// batch builds a multi call.
type batch struct {
	pb.MultiRequest
	block []byte
	count uint32
}

func (b *batch) add(region *pb.RegionSpecifier, items ...any) *pb.RegionAction {
	actions := &pb.RegionAction{Region: region}
	for _, item := range items {
		action := &pb.Action{Index: new(b.count)}
		b.count++
		switch item := item.(type) {
		case store.Mutation:
			action.Mutation, b.block = hbaserpc.EncodeMutation(item, b.block)
		case string:
			action.Get = &pb.Get{Row: []byte(item)}
		}
		actions.Actions = append(actions.Actions, action)
	}
	b.RegionActions = append(b.RegionActions, actions)
	return actions
}

// send returns for each action its exception's class or its value, and a region's verdict after them.
func (b *batch) send(c *client) (outcomes []any) {
	var response pb.MultiResponse
	cells := c.call("Multi", &b.MultiRequest, b.block, &response)
	for _, region := range response.RegionResults {
		if region.Exception != nil {
			outcomes = append(outcomes, region.Exception.GetName())
		}
		for _, action := range region.Results {
			row, err := cells.Result(action.Result)
			must(c.t, err)
			outcomes = append(outcomes, action.Exception.GetName()+string(row.Value("f", qualifier)))
		}
		if region.Processed != nil {
			outcomes = append(outcomes, region.GetProcessed())
		}
	}
	return outcomes
}

func set(row, family, value string) store.Mutation {
	return store.Put([]byte(row)).Set(family, qualifier, []byte(value))
}

func TestAFailedActionDoesNotShiftTheCellsOfLaterOnes(t *testing.T) {
	f := start(t, Options{})
	f.put([]byte("old"), "g", "y")
	var b batch
	b.add(hbaserpc.RegionNamed([]byte("gone")), set("a", "f", "1"))
	b.add(f.region(0), set("z", "f", "2"), set("b", "nope", "3"), store.Append([]byte("c")).Set("f", qualifier, []byte("4")), "g")
	b.add(f.region(0), set("z", "f", "5"), set("z", "f", "6")).Atomic = new(true)
	b.add(f.region(1), set("x", "f", "7"), "y")
	expect(t, "outcomes", b.send(f.dial(hbaserpc.ClientService)), []any{
		hbaserpc.NotServingRegion, hbaserpc.FailedSanityCheck, hbaserpc.NoSuchFamily, "4", "old", hbaserpc.FailedSanityCheck, "", "old",
	})
	expect(t, "stored", []string{f.value("a"), f.value("z"), f.value("c"), f.value("x")}, []string{"", "", "4", "7"})
}

func TestConditionalActionsReportTheirVerdicts(t *testing.T) {
	f := start(t, Options{})
	f.put([]byte("old"), "a", "b")
	var b batch
	for _, test := range [][2]string{{"a", "old"}, {"b", "other"}} {
		row := []byte(test[0])
		condition, err := hbaserpc.EncodeCondition(row, &store.Condition{Family: "f", Qualifier: qualifier, Value: []byte(test[1])})
		must(t, err)
		b.add(f.region(0), store.Append(row).Set("f", qualifier, []byte("er"))).Condition = condition
	}
	b.add(f.region(0)).Condition = &pb.Condition{}
	expect(t, "outcomes", b.send(f.dial(hbaserpc.ClientService)), []any{"older", true, "", false, true})
}

func TestAtomicResultsAreNumberedByPosition(t *testing.T) {
	f := start(t, Options{})
	var b batch
	atomic := b.add(f.region(0), set("a", "f", "1"), set("a", "f", "2"))
	atomic.Atomic, atomic.Actions[0].Index, atomic.Actions[1].Index = new(true), nil, nil
	var response pb.MultiResponse
	f.dial(hbaserpc.ClientService).call("Multi", &b.MultiRequest, b.block, &response)
	results := response.RegionResults[0].Results
	expect(t, "indexes and verdict", []any{results[0].GetIndex(), results[1].GetIndex(), response.GetProcessed()}, "[0 1 true]")
}

func TestGetsPastTheResponseLimitAreLeftToRepeat(t *testing.T) {
	f := start(t, Options{Budget: limit.New(limit.Limits{ResponseBytes: 1})})
	f.put([]byte("v"), "a", "b")
	var b batch
	b.add(f.region(0), "a", "b")
	expect(t, "outcomes", b.send(f.dial(hbaserpc.ClientService)), []any{"v", hbaserpc.MultiTooLarge})
}

func TestGetsPastTheBytesInFlightAreLeftToRepeat(t *testing.T) {
	budget := limit.New(limit.Limits{BytesInFlight: 1000})
	f, other := start(t, Options{Budget: budget}), budget.Claim(t.Context())
	other.Set(500)
	large := strings.Repeat("v", 1000)
	f.put([]byte(large), "a", "b")
	var b batch
	b.add(f.region(0), "a", "b")
	expect(t, "outcomes", b.send(f.dial(hbaserpc.ClientService)), []any{large, hbaserpc.MultiTooLarge})
	other.Release()
	f.await("the bytes to be released", func(u Usage) bool { return u.BytesInFlight == 0 })
}

func TestAGetInABatchSeesTheWritesUpToTheLastAppend(t *testing.T) {
	f := start(t, Options{})
	var b batch
	b.add(f.region(0), set("a", "f", "1"), "a", store.Append([]byte("a")).Set("f", qualifier, []byte("2")), set("b", "f", "3"), "a", "b")
	expect(t, "outcomes", b.send(f.dial(hbaserpc.ClientService)), []any{"", "", "12", "", "12", ""})
	expect(t, "stored", []string{f.value("a"), f.value("b")}, "[12 3]")
}

func TestRegionChecks(t *testing.T) {
	f := start(t, Options{})
	c := f.dial(hbaserpc.ClientService)
	c.fails(hbaserpc.WrongRegion, "Get", f.getRequest("z"), nil)
	c.fails(hbaserpc.DoNotRetry, "Get", f.getRequest(""), nil)
	put, block := f.putRequest("a", nil)
	put.Region = metaSpecifier
	c.fails(hbaserpc.DoNotRetry, "Mutate", put, block)

	opened, _ := c.scan(f.openRequest(store.Scan{}, 0))
	must(t, f.db.DisableTable(t.Context(), "t"))
	c.fails(hbaserpc.NotServingRegion, "Scan", nextRequest(opened, 0), nil)
	expect(t, "cause", errors.Is(c.failure(hbaserpc.NotServingRegion, "Get", f.getRequest("a"), nil), store.ErrTableDisabled), true)
	must(t, f.db.EnableTable(t.Context(), "t"))
	must(t, f.db.SplitAt(t.Context(), "t", []byte("c")))
	c.fails(hbaserpc.NotServingRegion, "Get", f.getRequest("a"), nil)
}

func TestARepeatedAppendIsAppliedOnce(t *testing.T) {
	f := start(t, Options{})
	m := store.Append([]byte("a")).Set("f", qualifier, []byte("x"))
	m.Nonce.ID, m.TTL = 7, time.Hour
	encoded, block := hbaserpc.EncodeMutation(m, nil)
	for range 2 {
		var response pb.MutateResponse
		cells := f.dial(hbaserpc.ClientService).call("Mutate", &pb.MutateRequest{Region: f.region(0), Mutation: encoded, NonceGroup: new(uint64(1))}, block, &response)
		row, err := cells.Result(response.Result)
		must(t, err)
		expect(t, "value and TTL", []any{string(row.Cells[0].Value), row.Cells[0].TTL}, "[x 1h0m0s]")
	}
}

func TestARepeatedCreateGetsTheFirstOutcome(t *testing.T) {
	f := start(t, Options{})
	c := f.dial(hbaserpc.MasterService)
	request := &pb.CreateTableRequest{Schema: hbaserpc.EncodeTable(store.NewTable("ns:u", "f")), Nonce: new(uint64(5))}
	expect(t, "first try", errors.Is(c.failure(hbaserpc.AsException(store.ErrNoNamespace).Class, "CreateTable", request, nil), store.ErrNoNamespace), true)
	must(t, f.db.CreateNamespace(t.Context(), store.Namespace{Name: "ns"}))
	var first, second pb.Procedure
	c.call("CreateTable", request, nil, &first)
	c.call("CreateTable", request, nil, &second)
	expect(t, "second id", second.GetId(), first.GetId())

	var result pb.ProcedureResult
	c.call("getProcedureResult", &first, nil, &result)
	expect(t, "state", result.GetState(), pb.ProcedureResult_FINISHED)
	c.call("getProcedureResult", &pb.Procedure{Id: new(uint64(1))}, nil, &result)
	expect(t, "state of a stranger", result.GetState(), pb.ProcedureResult_NOT_FOUND)
	request.Nonce = new(uint64(6))
	c.fails(hbaserpc.AsException(store.ErrTableExists).Class, "CreateTable", request, nil)
}

func TestACompactionGoesOnAfterItsCall(t *testing.T) {
	g := newGate()
	f := start(t, Options{}, g.wrap)
	c := f.dial(hbaserpc.AdminService)
	state := func(region int) pb.GetRegionInfoResponse_CompactionState {
		var info pb.GetRegionInfoResponse
		c.call("GetRegionInfo", &pb.GetRegionInfoRequest{Region: f.region(region)}, nil, &info)
		return info.GetCompactionState()
	}
	c.fails(hbaserpc.NoSuchFamily, "CompactRegion", &pb.CompactRegionRequest{Region: f.region(0), Family: []byte("nope")}, nil)
	for _, major := range []bool{true, false} {
		c.call("CompactRegion", &pb.CompactRegionRequest{Region: f.region(0), Major: &major}, nil, &pb.Empty{})
	}
	expect(t, "states", []any{state(0), state(1)}, "[MAJOR_AND_MINOR NONE]")
	close(g.open)
	f.await("the compactions to end", func(Usage) bool { return state(0) == pb.GetRegionInfoResponse_NONE })
	expect(t, "compactions", len(g.entered), 2)
}

func TestSlowAdminWorkIsPolledFor(t *testing.T) {
	for table, want := range map[string]error{"t": nil, "missing": store.ErrNoTable} {
		g := newGate()
		f := start(t, Options{}, g.wrap)
		c := f.dial(hbaserpc.MasterService)
		c.timeout = new(uint32(1))
		request := &pb.TableRequest{TableName: hbaserpc.EncodeTableName(table), Nonce: new(uint64(5))}
		var first, repeat pb.Procedure
		c.call("DisableTable", request, nil, &first)
		c.call("DisableTable", request, nil, &repeat)
		poll := func() *pb.ProcedureResult {
			result := new(pb.ProcedureResult)
			c.call("getProcedureResult", &first, nil, result)
			return result
		}
		expect(t, "the repeat's id, and the state", []any{repeat.GetId(), poll().GetState()}, []any{first.GetId(), pb.ProcedureResult_RUNNING})

		close(g.open)
		f.await("the work to end", func(Usage) bool { return poll().GetState() == pb.ProcedureResult_FINISHED })
		var got error
		if failure := poll().Exception; failure != nil {
			got = hbaserpc.DecodeProcedureException(failure)
		}
		expect(t, table+": right outcome, and runs", []any{errors.Is(got, want), len(g.entered)}, "[true 1]")
	}
}

func TestListingByStateLeavesOutSystemTables(t *testing.T) {
	f := start(t, Options{})
	must(t, f.db.CreateTable(t.Context(), store.NewTable("off", "f")))
	must(t, f.db.DisableTable(t.Context(), "off"))
	for enabled, want := range map[bool]string{true: "[t]", false: "[off]"} {
		var listed pb.TableNames
		f.dial(hbaserpc.MasterService).call("ListTableNamesByState", &pb.Flag{Value: &enabled}, nil, &listed)
		var names []string
		for _, name := range listed.Names {
			names = append(names, hbaserpc.DecodeTableName(name))
		}
		expect(t, "tables", names, want)
	}
}
