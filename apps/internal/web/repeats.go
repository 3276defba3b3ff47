package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// repeatSpan is how long the answer to a form is kept for its repeats.
const repeatSpan = time.Minute

// submission is a form, however often it is sent.
type submission struct {
	sync.Mutex             // held while it is carried out
	answer     http.Header // nil until it has succeeded
}

// once lets a form act, or gives it the answer that it got before. After a double
// click the browser shows only the second answer, and takes its cookies from that.
func (s *Site) once(r *Request, act func() error) error {
	if !r.PostForm.Has("once") {
		return act()
	}
	id := r.fingerprint()
	found, repeated := s.submissions.LoadOrStore(id, new(submission))
	if !repeated {
		time.AfterFunc(repeatSpan, func() { s.submissions.Delete(id) })
	}
	sent := found.(*submission)
	sent.Lock()
	defer sent.Unlock()
	if sent.answer != nil {
		r.W.Header()["Set-Cookie"] = sent.answer["Set-Cookie"]
		return r.Redirect(sent.answer.Get("Location"), "")
	}
	err := act()
	if r.W.Header().Get("Location") != "" {
		sent.answer = r.W.Header().Clone()
	}
	return err
}

// fingerprint covers the form's token, which only its page knows, and all that it asks.
func (r *Request) fingerprint() [sha256.Size]byte {
	text := fmt.Appendln(nil, r.URL.RequestURI(), r.PostForm.Encode())
	if r.MultipartForm != nil {
		for _, files := range r.MultipartForm.File {
			text = fmt.Appendln(text, files[0].Filename, files[0].Size)
		}
	}
	return sha256.Sum256(text)
}
