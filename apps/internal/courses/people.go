package courses

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/widerow/widerow/apps/internal/accounts"
	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/apps/internal/web"
	"github.com/widerow/widerow/schema"
)

// FollowNames implements [accounts.Dependant].
func (s *Service) FollowNames(ctx context.Context, users ...web.User) error {
	byNumber, byLogin := map[int]string{}, map[string]string{}
	for _, user := range users {
		byNumber[user.Number], byLogin[user.Login] = user.Name, user.Name
	}
	students, err := s.Named(ctx, slices.Collect(maps.Keys(byNumber))...)
	for _, student := range students {
		if name := byNumber[student.ID]; student.Name != name {
			err = errors.Join(err, s.students.Set(ctx, schema.Record{"Name": name}, student.ID))
		}
	}
	taught, findErr := s.courses.Find(ctx, schema.Query{Where: "Teacher in (?)", Args: []any{slices.Collect(maps.Keys(byLogin))}, Fields: []string{"Detail"}})
	for _, course := range taught.Rows {
		if course.TeacherName != byLogin[course.Teacher] {
			err = errors.Join(err, s.change(ctx, course.ID, func(c *Course) error {
				if name, same := byLogin[c.Teacher]; same {
					c.TeacherName = name
				}
				return nil
			}))
		}
	}
	return errors.Join(err, findErr)
}

// Holdings is what a user has by being a student or a teacher.
type Holdings struct {
	Seats   []Result // without those that are graded, which stay on the transcript
	Courses []Course
}

// Holdings returns a user's seats and courses.
func (s *Service) Holdings(ctx context.Context, user web.User) (Holdings, error) {
	transcript, seatsErr := s.Transcript(ctx, user.Number)
	taught, err := s.courses.Find(ctx, schema.Query{Where: "Teacher = ?", Args: []any{user.Login}, Fields: []string{"Detail"}})
	return Holdings{slices.DeleteFunc(transcript, func(r Result) bool { return r.Score != nil }), taught.Rows}, errors.Join(seatsErr, err)
}

// Stranded implements [accounts.Dependant].
func (s *Service) Stranded(ctx context.Context, user web.User) (bool, error) {
	held, err := s.Holdings(ctx, user)
	return len(held.Seats) > 0 && !user.Is(accounts.Student) || len(held.Courses) > 0 && !user.Is(accounts.Teacher), err
}

// HoldingsPath implements [accounts.Dependant].
func (*Service) HoldingsPath(login string) string { return "/users/" + login + "/courses" }

// HandOver gives a course, with its roster and scores, from one teacher to another.
func (s *Service) HandOver(ctx context.Context, course int, from string, to web.User) error {
	return s.change(ctx, course, func(c *Course) error {
		switch {
		case !to.Is(accounts.Teacher):
			return rule.Brokenf("%s is no teacher. Give that role first, or choose someone else.", to.Login)
		case c.Teacher != from && c.Teacher != to.Login:
			return rule.Brokenf("%s has already gone to %s.", c.Name, c.Teacher)
		case c.Has(to.Number):
			return rule.Brokenf("%s takes %s, and so cannot teach it.", to.Login, c.Name)
		}
		c.Teacher, c.TeacherName = to.Login, to.Name
		return nil
	})
}
