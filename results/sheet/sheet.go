// Package sheet writes what people label: one page for a browser, or a table for a spreadsheet.
// It is given nothing but what they may see, so neither form can give away an arm or a score.
package sheet

// The fixed parts of a sheet, and of the file that its page saves.
const (
	KeyColumn     = "row key"
	PersonColumn  = "labelled by"
	CommentColumn = "row comment"
	// GuideKey marks the row of anchors.
	GuideKey = "anchors"
)

// A Sheet is rows to label, in the order that they are shown.
type Sheet struct {
	Description string     `json:"description"`
	Questions   []Question `json:"questions"`
	Rows        []Row      `json:"rows"`
}

// A Question is one criterion. Its name heads a column.
type Question struct {
	Name    string   `json:"name"`
	Text    string   `json:"text"`
	Choices []Choice `json:"choices"`
}

// A Choice is one answer.
type Choice struct {
	// Cell is what the file holds, and Value what that is worth.
	Cell  string  `json:"cell"`
	Value float64 `json:"-"`
	// Keys are typed to choose it.
	Keys string `json:"keys"`
	// Text is its anchor, if it has one.
	Text string `json:"text"`
}

// A Row is one output, or a pair to choose from.
type Row struct {
	Key        string  `json:"key"`
	Background []Block `json:"background"`
	Texts      []Block `json:"texts"`
	// Asks names the questions that apply to it.
	Asks []string `json:"asks"`
}

// A Block is a named text.
type Block struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
