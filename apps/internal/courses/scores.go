package courses

const passMark = 60

// Result is one course of a transcript.
type Result struct {
	Course
	Score *int
}

// Passed reports whether the course's credits are earned.
func (r Result) Passed() bool { return r.Score != nil && *r.Score >= passMark }

// Transcript is a student's courses.
type Transcript []Result

// Credits sums up a transcript.
type Credits struct {
	Earned, Graded, InProgress float64
	// Average is of the graded courses, weighted by their credits.
	Average float64
}

// Credits returns the totals.
func (t Transcript) Credits() (c Credits) {
	points := 0.0
	for _, r := range t {
		if r.Score == nil {
			c.InProgress += r.Credit
			continue
		}
		if r.Passed() {
			c.Earned += r.Credit
		}
		c.Graded, points = c.Graded+r.Credit, points+r.Credit*float64(*r.Score)
		c.Average = points / c.Graded
	}
	return c
}

// Distribution sums up a course's scores.
type Distribution struct {
	Graded, Passed int
	Average        float64
	Bands          []int // a count for each of bandNames
}

var bandNames = []string{"0–59", "60–69", "70–79", "80–89", "90–100"}

// Distribution returns the totals.
func (c Course) Distribution() Distribution {
	d, sum := Distribution{Bands: make([]int, len(bandNames))}, 0
	for _, score := range c.Scores {
		if score != nil {
			d.Bands[min(max(*score/10-5, 0), len(bandNames)-1)]++
			d.Graded, sum = d.Graded+1, sum+*score
			d.Average = float64(sum) / float64(d.Graded)
		}
	}
	d.Passed = d.Graded - d.Bands[0]
	return d
}
