"""Keys and encrypted values, for the tests that need them."""

import base64
import subprocess

from support import reeve, reeve_json


class SealingKey:
    """A key pair of Reeve's own. Calling it seals a text."""

    def __init__(self, path, *options):
        made = reeve_json("secret", "keygen", path, *options)
        self.id, self.private, self.public = made["key"], made["private"], made["public"]
        self.options = ["--secret-key", self.private]

    def __call__(self, text, *options):
        return reeve("secret", "seal", "--to", self.public, *options, input=text).stdout.strip()


class Pkcs7Key:
    """A key and a certificate. Calling it encrypts a text as eyaml does."""

    def __init__(self, path):
        self.private, self.certificate = path, path.with_suffix(".crt")
        self.options = ["--pkcs7-key", path]
        self.openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/", "-keyout", path, "-out")

    def openssl(self, *args, data=None):
        return subprocess.run(["openssl", *args, self.certificate], input=data, check=True, capture_output=True).stdout

    def __call__(self, text):
        der = self.openssl("smime", "-encrypt", "-binary", "-aes256", "-outform", "DER", data=text.encode())
        return f"ENC[PKCS7,{base64.b64encode(der).decode()}]"
