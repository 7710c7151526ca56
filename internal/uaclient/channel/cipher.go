package channel

import (
	"crypto/sha1"
	"encoding/binary"
	"errors"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uapolicy"
)

var errForged = errors.New("a message fails the security checks: it is not from the holder of the server's certificate, or was changed on its way")

// cipher protects chunks. Its zero value leaves them as they are.
type cipher struct {
	keys     *uapolicy.EncryptionAlgorithm
	encrypts bool
}

func (c *Channel) secured() bool { return c.config.Mode != ua.MessageSecurityModeNone }

func (c *Channel) asymmetricCipher() cipher {
	if !c.secured() {
		return cipher{}
	}
	return cipher{c.asymmetric, true}
}

func (c *Channel) symmetricCipher(t token) cipher {
	if !c.secured() {
		return cipher{}
	}
	return cipher{t.keys, c.config.Mode == ua.MessageSecurityModeSignAndEncrypt}
}

func thumbprint(certificate []byte) []byte {
	if certificate == nil {
		return nil
	}
	sum := sha1.Sum(certificate)
	return sum[:]
}

// sized writes a chunk's size, with what is still to be added, in its header.
func sized(chunk []byte, growth int) []byte {
	binary.LittleEndian.PutUint32(chunk[4:], uint32(len(chunk)+growth))
	return chunk
}

// countBytes is the size of the padding's count: 2 if the receiver's key has more than 2,048 bits.
func countBytes(keyBytes int) int {
	if keyBytes > 256 {
		return 2
	}
	return 1
}

// room returns how much of a message fits in so many bytes after a chunk's header.
func (c cipher) room(size int) int {
	const numbers = 8
	if c.keys == nil {
		return size - numbers
	}
	return max(size/c.keys.BlockSize()*c.keys.PlaintextBlockSize()-numbers-2-c.keys.SignatureLength(), 1)
}

// seal signs a chunk and encrypts what follows its header.
func (c cipher) seal(chunk []byte, header int) ([]byte, error) {
	if c.keys == nil {
		return sized(chunk, 0), nil
	}
	growth := c.keys.SignatureLength()
	if c.encrypts {
		block, count := c.keys.PlaintextBlockSize(), countBytes(c.keys.RemoteSignatureLength())
		padding := (block - (len(chunk)-header+count+growth)%block) % block
		for range padding + 1 {
			chunk = append(chunk, byte(padding))
		}
		if count == 2 {
			chunk = append(chunk, byte(padding>>8))
		}
		growth += (len(chunk) - header + growth) / block * (c.keys.BlockSize() - block)
	}
	signature, err := c.keys.Signature(sized(chunk, growth))
	if chunk = append(chunk, signature...); err != nil || !c.encrypts {
		return chunk, err
	}
	encrypted, err := c.keys.Encrypt(chunk[header:])
	return append(chunk[:header], encrypted...), err
}

// open returns what follows a chunk's header, once its signature holds. It overwrites the chunk.
func (c cipher) open(chunk []byte, header int) ([]byte, error) {
	if c.keys == nil {
		return chunk[header:], nil
	}
	if c.encrypts {
		plain, err := c.keys.Decrypt(chunk[header:])
		if err != nil {
			return nil, errForged
		}
		chunk = append(chunk[:header], plain...)
	}
	end := len(chunk) - c.keys.RemoteSignatureLength()
	if end < header+2 || c.keys.VerifySignature(chunk[:end], chunk[end:]) != nil {
		return nil, errForged
	}
	if c.encrypts && countBytes(c.keys.SignatureLength()) == 2 {
		end -= 2 + int(binary.LittleEndian.Uint16(chunk[end-2:]))
	} else if c.encrypts {
		end -= 1 + int(chunk[end-1])
	}
	if end < header {
		return nil, errForged
	}
	return chunk[header:end], nil
}
