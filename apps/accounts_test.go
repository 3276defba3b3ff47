package apps_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/widerow/widerow/apps/internal/accounts"
	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// noise returns a PNG that does not compress: 4 bytes a pixel.
func noise(e env, side int) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	must(rand.NewChaCha8([32]byte{}).Read(picture.Pix))(e)
	var file bytes.Buffer
	e.ok(png.Encode(&file, picture))
	return file.Bytes()
}

func accountRules(e env) {
	const password = "一个很长的好密码"
	users := must(accounts.Open(e.ctx, e.Space))(e)
	signedIn := func(token string) bool { return must(users.Identify(e.ctx, token))(e) != nil }

	e.run("one of a race gets a username", func(e env) {
		var race sync.WaitGroup
		errs := make([]error, 2)
		for i := range errs {
			process := must(accounts.Open(e.ctx, e.Space))(e)
			race.Go(func() { errs[i] = process.Register(e.ctx, "bob_x", "另一个 Bob", password) })
		}
		race.Wait()
		if errs[0] != nil {
			errs[0], errs[1] = errs[1], errs[0]
		}
		e.ok(errs[0])
		e.refused(errs[1], "is taken")
	})

	e.run("no secret is stored", func(e env) {
		token := must(users.SignIn(e.ctx, "bob_x", password))(e)
		for _, row := range append(e.scan("user_info", store.Scan{}), e.scan("sessions", store.Scan{})...) {
			for _, c := range row.Cells {
				if stored := string(row.Key) + string(c.Value); strings.Contains(stored, password) || strings.Contains(stored, token) {
					e.Errorf("row %q holds a secret in %s", row.Key, c.Qualifier)
				}
			}
		}
	})

	e.run("sessions end", func(e env) {
		first, second := must(users.SignIn(e.ctx, "bob_x", password))(e), must(users.SignIn(e.ctx, "bob_x", password))(e)
		e.ok(users.SignOut(e.ctx, first))
		e.equal("the sessions after one signs out", []bool{signedIn(first), signedIn(second)}, []bool{false, true})
		e.ok(users.SetPassword(e.ctx, "bob_x", password, "another password"))
		e.equal("a session after a change of password", signedIn(second), false)
		third := must(users.SignIn(e.ctx, "bob_x", "another password"))(e)
		e.age("sessions", "", 6*24*time.Hour)
		e.equal("a session of six days", signedIn(third), true)
		e.age("sessions", "", 2*24*time.Hour)
		e.equal("a session of eight days", signedIn(third), false)
	})

	e.run("guessing is cut off", func(e env) {
		var err error
		for tries := 0; tries < 20 && (err == nil || strings.Contains(err.Error(), "is wrong")); tries++ {
			_, err = users.SignIn(e.ctx, "chen", strings.Repeat("long", 20))
		}
		e.refused(err, "too many")
		_, err = users.SignIn(e.ctx, "chen", accounts.SamplePassword)
		e.refused(err, "too many")
	})

	e.run("the avatar is in a MOB family", func(e env) {
		picture := noise(e, 200) // above HBase's threshold of 100 KiB
		e.ok(users.SetAvatar(e.ctx, "bob_x", picture))
		e.ok(e.DB.Flush(e.ctx, e.table("user_info")))
		e.ok(users.SetProfile(e.ctx, "bob_x", rule.Edit{Was: "另一个 Bob", Now: "Bob X"}, rule.Edit{Now: "x@example.com"}, rule.Edit{Now: "+86 10 5555 0100"}))
		e.equal("whether it came back whole", bytes.Equal(must(users.Avatar(e.ctx, "bob_x"))(e), picture), true)
		family, _ := must(e.DB.Table(e.ctx, e.table("user_info")))(e).Family("avatar")
		e.equal("MOB", family.MOB(), true)
	})

	e.run("bad input is refused", func(e env) {
		for range 300 { // more than may register at once, yet they use up nobody's turn
			e.refused(users.Register(e.ctx, "a/b", "A", password), "username")
		}
		e.ok(users.Register(e.ctx, "patient", "P", password))
		e.refused(users.Register(e.ctx, "ann", "\xff", password), "cannot be shown")
		e.refused(users.Register(e.ctx, "ann", "A", strings.Repeat("密", 25)), "72 bytes")
		e.refused(users.SetProfile(e.ctx, "bob_x", rule.Edit{}, rule.Edit{Was: "x@example.com", Now: "B <b@example.com>"}, rule.Edit{}), "e-mail")
		e.refused(users.SetAvatar(e.ctx, "bob_x", []byte("<svg onload=alert(1)>")), "PNG")
		var photo bytes.Buffer
		e.ok(jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
		e.ok(users.SetAvatar(e.ctx, "bob_x", photo.Bytes()))
		e.refused(users.SetAvatar(e.ctx, "bob_x", slices.Insert(photo.Bytes(), 2, []byte("<html>")...)), "PNG") // Go's decoder skips that
		e.refused(users.SetAvatar(e.ctx, "bob_x", noise(e, 520)), "1 MiB")
		admin := must(users.Get(e.ctx, "admin"))(e).User
		_, err := users.SetRoles(e.ctx, &admin, "bob_x", nil, []string{"root"})
		e.refused(err, "The roles are")
		_, err = users.SetRoles(e.ctx, &admin, "admin", []string{"admin"}, nil)
		e.refused(err, "your own")
	})

	e.run("a picture that is cut short replaces nothing", func(e env) {
		var photo, drawing bytes.Buffer
		picture := must(png.Decode(bytes.NewReader(noise(e, 32))))(e)
		e.ok(errors.Join(jpeg.Encode(&photo, picture, nil), gif.Encode(&drawing, picture, nil)))
		for _, whole := range [][]byte{noise(e, 32), photo.Bytes(), drawing.Bytes()} {
			e.ok(users.SetAvatar(e.ctx, "bob_x", whole))
			e.refused(users.SetAvatar(e.ctx, "bob_x", whole[:60]), "picture")
			e.refused(users.SetAvatar(e.ctx, "bob_x", whole[:len(whole)-100]), "incomplete")
			e.equal("whether the picture stayed", bytes.Equal(must(users.Avatar(e.ctx, "bob_x"))(e), whole), true)
		}
	})

	e.run("any part of a name or a username finds its user", func(e env) {
		for i := range 25 {
			e.ok(users.Register(e.ctx, fmt.Sprint("xiaomei", i), "韩梅梅", password))
		}
		find := func(text, after string) schema.Page[accounts.Account] { return must(users.List(e.ctx, text, after))(e) }
		for text, want := range map[string][]string{"李娜": {"lina"}, "娜": {"lina"}, "ＭＩＬＬ bob": {"bob"}, "梅mei24": {"xiaomei24"}, "%": nil} {
			e.equal(text, pluck(find(text, "").Rows, func(a accounts.Account) string { return a.Login }), want)
		}
		first := find("mei", "")
		second := find("mei", first.Next)
		logins := pluck(append(first.Rows, second.Rows...), func(a accounts.Account) string { return a.Login })
		slices.Sort(logins)
		e.equal("the users on two pages, and what follows", []any{len(logins), len(slices.Compact(logins)), second.Next}, []any{25, 25, ""})
	})
}
