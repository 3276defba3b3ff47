package schema_test

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

type student struct {
	ID      int `widerow:"S_ID"`
	Name    string
	Age     *int
	Courses map[int]*int `widerow:"Course"`
}

type course struct {
	ID       int `widerow:"C_ID"`
	Name     string
	Credit   string
	Students map[int]*int `widerow:"Student"`
}

const seats = 30

var errFull = errors.New("the course is full")

func enrol(e *env, courses *schema.Table[course], courseID, studentID int) error {
	_, err := courses.Update(e.ctx, func(c *course) error {
		if len(c.Students) >= seats {
			return errFull
		}
		c.Students[studentID] = nil
		return nil
	}, courseID)
	return err
}

// school is the two tables, with 500 students.
type school struct {
	*env
	students *schema.Table[student]
	courses  *schema.Table[course]
}

func TestCourses(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(e.example("courses"))
		s := school{e, open[student](e, "Student"), open[course](e, "Course")}
		var all []student
		for id := 1; id <= 500; id++ {
			all = append(all, student{ID: id, Name: "学生", Age: new(20)})
		}
		e.ok(s.students.Put(e.ctx, all...))
		s.gradesKeepTheirHistory()
		s.pagingSeesEachStudentOnce()
		s.seatRace()
		s.faultAtEachStepOfAMirroredWrite()
	})
}

func (s school) gradesKeepTheirHistory() {
	s.ok(s.courses.Insert(s.ctx, course{ID: 1, Name: "数据库", Credit: "3"}))
	s.ok(enrol(s.env, s.courses, 1, 7))
	s.equal("an ungraded student's courses", get(s.env, s.students, 7).Courses, map[int]*int{1: nil})
	s.equal("who is enrolled but ungraded", len(find(s.env, s.students, schema.Where("Course has 1 and Course[1] is null"))), 1)
	s.equal("her cells", s.cells("Student", "8f14e45f7"), map[string]string{"Info:Name": "学生", "Info:Age": "\x00\x00\x00\x14"})

	for _, score := range []int{55, 72, 72, 90} {
		s.ok(s.courses.Set(s.ctx, schema.Record{"Student[7]": score}, 1))
	}
	history, err := s.students.History(s.ctx, "Course[1]", 7)
	s.ok(err)
	s.equal("the scores", pluck(history, func(v schema.Version) any { return v.Value }), []any{int64(90), int64(72), int64(55)})
	s.equal("their times fall", history[0].Time.After(history[1].Time) && history[1].Time.After(history[2].Time), true)
	s.equal("the roster", get(s.env, s.courses, 1), course{1, "数据库", "3.0", map[int]*int{7: new(90)}})
	s.equal("the course's cells", s.cells("Course", "1"),
		map[string]string{"Detail:Name": "数据库", "Detail:Credit": "\x00\x00\x00\x01\x1e", "Student:7": "\x00\x00\x00\x5a"})
	explains(s.env, s.students, schema.Where("S_ID = 7"), "get from", "rows read: 1,")

	s.ok(s.students.Put(s.ctx, student{ID: 7, Name: "李娜"}))
	s.equal("the profile after a put", get(s.env, s.students, 7), student{7, "李娜", nil, map[int]*int{1: new(90)}})
	s.fails(s.students.Set(s.ctx, schema.Record{"Course[1]": 100}, 7), store.ErrInvalid, "follows")
	s.fails(s.students.Delete(s.ctx, 7), store.ErrInvalid, "follows")
	s.ok(s.courses.Delete(s.ctx, 1))
	s.equal("her courses once it is gone", get(s.env, s.students, 7).Courses, map[int]*int{})
}

func (s school) pagingSeesEachStudentOnce() {
	ids := pluck(paged(s.env, s.students, schema.Query{}, 37), func(s student) int { return s.ID })
	s.equal("students read", len(ids), 500)
	s.equal("distinct students", len(slices.Compact(slices.Sorted(slices.Values(ids)))), 500)
}

// agree checks that both tables have the same enrolments, and returns them.
func (s school) agree(courseID int) map[int]*int {
	s.Helper()
	mirrored := map[int]*int{}
	for _, st := range find(s.env, s.students, schema.Where("Course has ?", courseID)) {
		mirrored[st.ID] = st.Courses[courseID]
	}
	roster := find(s.env, s.courses, schema.Where("C_ID = ?", courseID))[0].Students
	s.equal("the students' side of the roster", mirrored, roster)
	return roster
}

func (s school) seatRace() {
	s.ok(s.courses.Insert(s.ctx, course{ID: 2, Credit: "2"}))
	var handles []*schema.Table[course] // like processes, they share nothing but the store
	for range 5 {
		handles = append(handles, open[course](s.env, "Course"))
	}
	var race sync.WaitGroup
	var seated atomic.Int64
	for id := 1; id <= 500; id++ {
		race.Go(func() {
			if err := enrol(s.env, handles[id%len(handles)], 2, id); err == nil {
				seated.Add(1)
			} else if !errors.Is(err, errFull) {
				s.Error(err)
			}
		})
	}
	race.Wait()
	s.equal("students told that they have a seat", seated.Load(), int64(seats))
	s.equal("students on the roster", len(s.agree(2)), seats)
}

func (s school) faultAtEachStepOfAMirroredWrite() {
	cutShort := false
	for step, id := 0, 10; ; step, id = step+1, id+2 {
		s.ok(s.courses.Put(s.ctx, course{ID: id, Credit: "1"}, course{ID: id + 1, Credit: "1"}))
		killed := &faulty{Store: s.db, steps: step, fault: kill}
		err := enrol(s.env, open[course](s.with(killed), "Course"), id, 9)
		if !killed.struck() {
			s.ok(err)
			break
		}
		cutShort = cutShort || errors.Is(err, schema.ErrUnfinished)
		s.ok(s.courses.FinishMirrors(s.ctx))
		s.equal("whether the killed writer enrolled", len(s.agree(id)) == 1, errors.Is(err, schema.ErrUnfinished))

		stalled := &faulty{Store: s.db, steps: step, fault: func(send func() error) error {
			s.ok(s.courses.Set(s.ctx, schema.Record{"Student[9]": 72}, id+1))
			return send()
		}}
		s.ok(open[course](s.with(stalled), "Course").Set(s.ctx, schema.Record{"Student[9]": 55}, id+1))
		s.equal("the graded students", slices.Collect(maps.Keys(s.agree(id+1))), []int{9})
	}
	s.equal("some kill fell between the two writes", cutShort, !s.atomic())
}
