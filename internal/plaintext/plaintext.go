// Package plaintext reads text files as any common editor saves them.
package plaintext

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Decode gives the text of a file in UTF-8, with Unix line ends.
func Decode(src []byte) (string, error) {
	decoded, err := guessEncoding(src).NewDecoder().Bytes(src)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", errors.New("this is not a text file; save it as plain text, best in UTF-8")
	}
	text := strings.TrimLeft(string(decoded), "\ufeff")
	text = strings.TrimSuffix(text, "\x1a") // DOS's end-of-file mark
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

func guessEncoding(src []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(src, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), len(src) > 1 && src[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), starts("\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(src) || starts("\ufeff"):
		return unicode.UTF8
	}
	return charmap.Windows1252
}
