package tabular

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Limits of an xlsx file's parts, unpacked. A sheet is streamed, and the others
// are held in memory.
const (
	maxSheetBytes = 8 << 30
	maxTextBytes  = 1 << 30
	maxPartBytes  = 64 << 20
)

// workbook is the parts of an xlsx file that its sheets share.
//
// The XML is read here, and excelize only formats numbers. Its row reader drops
// XML and checksum errors, and does not tell what kind a cell is.
type workbook struct {
	parts   map[string]*zip.File // by path, in lower case
	sheets  []string
	paths   map[string]string // of sheets, by name
	texts   []string          // that cells refer to by index
	formats *numberFormats
	// uncomputed is set by writers that leave formulas for the spreadsheet to compute.
	uncomputed bool
}

type relationships struct {
	All []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

// xmlBool is an attribute that is true as "1" or "true".
type xmlBool string

func (b xmlBool) set() bool { return b == "1" || b == "true" }

func readWorkbook(file io.ReaderAt, size int64) (*workbook, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	b := &workbook{parts: map[string]*zip.File{}, paths: map[string]string{}}
	for _, part := range archive.File {
		b.parts[partName(part.Name)] = part
	}
	root, err := b.related("")
	if err != nil {
		return nil, err
	}
	var book struct {
		Properties struct {
			From1904 xmlBool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad xmlBool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.decode(root["officeDocument"], &book); err != nil {
		return nil, err
	}
	parts, err := b.related(root["officeDocument"])
	if err != nil {
		return nil, err
	}
	for _, s := range book.Sheets {
		b.sheets, b.paths[s.Name] = append(b.sheets, s.Name), parts[s.ID]
	}
	var styles styleSheet
	if name := parts["styles"]; b.has(name) {
		err = b.decode(name, &styles)
	}
	if name := parts["sharedStrings"]; err == nil && b.has(name) {
		err = b.readTexts(name)
	}
	b.formats, b.uncomputed = newNumberFormats(styles, book.Properties.From1904.set()), book.Calculation.OnLoad.set()
	return b, err
}

func partName(name string) string {
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

func (b *workbook) has(name string) bool { return name != "" && b.parts[partName(name)] != nil }

// related returns the paths of the parts that one refers to, by id and by type.
func (b *workbook) related(from string) (map[string]string, error) {
	folder, name := path.Split(from)
	var related relationships
	err := b.decode(folder+"_rels/"+name+".rels", &related)
	paths := map[string]string{}
	for _, r := range related.All {
		if !path.IsAbs(r.Target) {
			r.Target = folder + r.Target
		}
		paths[r.ID], paths[path.Base(r.Type)] = r.Target, r.Target
	}
	return paths, err
}

// open returns a part. Reading it to the end checks its size and checksum.
func (b *workbook) open(name string, limit uint64) (io.ReadCloser, error) {
	if !b.has(name) {
		return nil, fmt.Errorf("its part %q is missing", name)
	}
	part := b.parts[partName(name)]
	if part.UncompressedSize64 > limit {
		return nil, fmt.Errorf("its part %q unpacks to more than the limit of %d MiB", name, limit>>20)
	}
	return part.Open()
}

func (b *workbook) decode(name string, into any) error {
	part, err := b.open(name, maxPartBytes)
	if err != nil {
		return err
	}
	defer part.Close()
	text, err := io.ReadAll(part)
	if err == nil {
		err = xml.Unmarshal(text, into)
	}
	return err
}

func (b *workbook) readTexts(name string) error {
	part, err := b.open(name, maxTextBytes)
	if err != nil {
		return err
	}
	defer part.Close()
	for in := newElements(part); ; {
		start, err := in.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && start.Name.Local == "si" {
			var text richText
			if err = in.DecodeElement(&text, &start); err == nil {
				b.texts = append(b.texts, text.String())
			}
		}
		if n := len(b.texts); err != nil && n > 0 {
			return fmt.Errorf("the text after %.40q: %w", b.texts[n-1], err)
		} else if err != nil {
			return err
		}
	}
}

// maxXMLDepth is far above the nesting of any sheet.
const maxXMLDepth = 100

// elements streams a part's XML, in bounded memory.
type elements struct {
	*xml.Decoder
	source io.LimitedReader
	depth  int
}

func newElements(part io.Reader) *elements {
	in := &elements{source: io.LimitedReader{R: part}}
	in.Decoder = xml.NewDecoder(&in.source)
	return in
}

// next returns the start of the next element, which may be [MaxRowBytes] long.
func (in *elements) next() (xml.StartElement, error) {
	for in.source.N = MaxRowBytes; ; {
		token, err := in.Token()
		if in.source.N <= 0 {
			err = fmt.Errorf("an element is longer than the limit of %d MiB", MaxRowBytes>>20)
		}
		if err != nil {
			return xml.StartElement{}, err
		}
		switch token := token.(type) {
		case xml.EndElement:
			in.depth--
		case xml.StartElement:
			if in.depth++; in.depth > maxXMLDepth {
				err = fmt.Errorf("its XML is nested deeper than the limit of %d", maxXMLDepth)
			}
			return token, err
		}
	}
}

// DecodeElement reads the rest of the element that next returned.
func (in *elements) DecodeElement(into any, start *xml.StartElement) error {
	in.depth--
	return in.Decoder.DecodeElement(into, start)
}

// richText is a cell's text, whole or in runs. Phonetic guides are left out.
type richText struct {
	Whole string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string { return unescapeText(t.Whole + strings.Join(t.Runs, "")) }

// escapedRunes is how xlsx writes characters that XML cannot hold, in UTF-16.
var escapedRunes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

func unescapeText(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedRunes.ReplaceAllStringFunc(text, func(escapes string) string {
		var units []uint16
		for ; escapes != ""; escapes = escapes[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(escapes[2:6], 16, 16) // the pattern holds only such digits
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
