package page

// WriteLimited is what Save writes, under another limit on texts.
var WriteLimited = write
