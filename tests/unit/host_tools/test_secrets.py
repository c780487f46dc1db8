"""What is masked in the host's text. In the samples, `plum` and `tree` are a secret's words."""

import re

import pytest

from zino_host_tools.secrets import MASK, held_back, masked, masked_command

HARD = "plum&a#b;c,d tree"
QUOTED = [
    "define('DB_PASSWORD', '@');",
    'define( "AUTH_KEY",\n    "@" ); // keep',
    "$cfg['Servers'][$i]['controlpass'] = '@'; # keep",
    "['user' => 'keep', 'password' => '@', 'host' => 'keep']",
    "gitlab_rails['smtp_password'] = \"@\"",
    '{:secret_key_base => "@", :port => "keep"}',
    "define('NONCE_SALT', '@');",
    "SECRET_KEY = r'@'",
    'os.environ.get("DB_PASSWORD", "@")',
    "Set($DatabasePassword, '@');",
    "$conf{dbpw} = '@';",
    'sql = { user = "keep"; password = "@" }',
    '{default_pass, <<"@">>}',
    'option("db", "password", "@")',
    '{"user":"keep","clientSecret":"@","port":"keep"}',
    '{"name": "DB_PASSWORD", "value": "@"}',
    'body="{\\"password\\":\\"@\\",\\"user\\":\\"keep\\"}"',
    '"passwords": [\n  "@",\n  "@"\n], "a": "keep"',
    '<user name="keep" password="@" roles="keep"/>',
    '<property name="db.password"\n    value="@"/>',
    'Environment="A=keep" "DB_PASSWORD=@" "B=keep"',
    'bob Cleartext-Password := "@"',
    'poll keep.test user "keep" there with password "@" is keep here',
    'key "keep" { algorithm hmac-sha256; secret "@"; };',
    'DriverOption "password" "@"',
    '10.0.0.1 keep.test : PSK "@"',
    "CREATE USER keep IDENTIFIED BY '@';",
    "ALTER ROLE keep WITH PASSWORD '@';",
    "0 3 * * * root mysqldump -u keep -p'@' keep",
    "ExecStart=/bin/keep --db-password '@' --keep",
    'curl -H "X-Api-Key: @" keep',
]
BARE = [
    "password=@",
    "export PGPASSWORD=@",
    "; db.passwd = @",
    "\tbindpw @",
    "MYSQLPassword\t@",
    "  - token: @\n    name: keep",
    "password: |\n  @\n\n  also: @\nuser: keep",
    "db:\n  password: >-\n    @\n  user: keep",
    "password:\n  @\nuser: keep",
    "password: @\n  @\nuser: keep",
    "passwords:\n- @\n- @\nuser: keep",
    "- name: DB_PASSWORD\n  value: @\n- name: keep",
    "password = @\\\n  @\nuser = keep",
    'password = """\n@\n"""\nuser = "keep"',
    "$password = <<<'EOT'\n@\nEOT;\nkeep",
    "password = [[@]] -- keep",
    "<password>@</password><user>keep</user>",
    '<db:Password type="keep">\n  @\n</db:Password>',
    "<secret><![CDATA[@<a>]]></secret>",
    '<entry key="mail.password">@</entry>',
    "<name>keep.password</name>\n<value>@</value>",
    "<key>Password</key><string>@</string>",
    'dsn = "Server=keep;Pwd=@;Database=keep"',
    "db: {user: keep, password: @, port: keep}",
    "keep.test:5432:*:keep:@",
    "2026-01-02T03:04:05+0000 keep app[7]: password = @",
]
ONE_WORD = [
    "connect = host=keep password=@ dbname=keep",
    "//keep/a /mnt cifs user=keep,password=@,uid=keep 0 0",
    "GET /a?user=keep&token=@&page=keep HTTP/1.1",
    "url: postgres://keep:@@keep/db",
    "smtp://me@keep.test:@@keep:25",
    "dsn: keep:@@tcp(keep:3306)/keep",
    "machine keep login keep password @",
    "user keep insecure-password @ groups keep",
    "DAEMON_OPTS='--token=@ --keep'",
    "sshpass -p @ ssh keep",
    "redis-cli -h keep -a @ keep",
    "ldapsearch -D keep -w @ keep",
    "smbclient //keep/a -U keep%@",
    "Authorization: Bearer @",
    'proxy_set_header Authorization "Basic @";',
    "BasicAuth keep @",
    "stats auth keep:@",
    "user keep on +keep >@ ~keep",
    "<sip:keep:@@keep>",
    "PGPASSWORD=@ \\\n  keep",
    "createUser keep SHA @ AES @",
    "rocommunity @",
    "password_db = 1@",
    "option key '1@'",
]


@pytest.mark.parametrize(
    ("form", "value"),
    [(form, HARD) for form in QUOTED + BARE] + [(form, "plum&a#b;tree") for form in ONE_WORD],
)
def test_the_whole_value_is_masked_and_its_neighbours_are_kept(form, value):
    text = "keep\n" + re.sub(r"(?<!me)(?<!@)@", value, form) + "\nkeep\n"
    safe = masked(text)
    assert not re.search("plum|tree|a#b", safe) and MASK in safe
    assert [safe.count(kept) for kept in ("keep", "\n")] == [text.count("keep"), text.count("\n")]
    assert masked(safe) == safe


@pytest.mark.parametrize(
    "text",
    [
        "password=Tr0ub&plum",
        r'password = "a\" plum"',
        "password: 'a'' plum'",
        r"PASSWORD='a'\''plum'",
        "$password = 'a' . 'plum';",
        "password = a\"b' plum",
        'password = "plum',
        "password = no#plum",
        "password = $plum",
        "password = {plum}",
        "password = >plum",
        "password=:plum",
        "password==plum",
        "password = [held back] plum",
        "İİİ password=plum\r\n",
        "DB=${DB_PASSWORD:-plum}",
        "userPassword:: plum==",
        "rootpw {SSHA}plum",
        "ldap_default_authtok = plum",
        "echo 'bob:plum' | sudo chpasswd",
        f"https://api.telegram.org/bot123456789:{'plum' * 9}/sendMessage",
        f"-----BEGIN PRIVATE KEY-----\r\nProc-Type: 4,X\r\n\r\n{'plum' * 16}\r\nplum\r\n-----END",
        rf'{{"a": "-----BEGIN PRIVATE KEY-----\n{"plum" * 16}\nplum=\n-----END PRIVATE KEY-----"}}',
        "url = https://me:a/b@plum@host/",
        "url = https://plumplumplumplumplumplum@host/a.git",
        f"hash: $2y$10${'plum' * 13}",
        f"note ghp_{'plum1' * 7}",
    ],
)
def test_odd_values_and_known_shapes_are_masked(text):
    assert "plum" not in masked(text)


@pytest.mark.parametrize(
    "text",
    [
        "PasswordAuthentication no\nPermitEmptyPasswords no\nHostKey /etc/ssh/ssh_host_rsa_key",
        "HostKeyAlgorithms ecdsa-sha2-nistp256\nAuthorizedKeysFile .ssh/authorized_keys",
        "passwd:         files systemd\nshadow:         files",
        "password\t[success=1 default=ignore]\tpam_unix.so obscure\npassword requisite pam_deny.so",
        "unix password sync = yes\npasswd program = /usr/bin/passwd %u",
        "%sudo ALL=(ALL) NOPASSWD: ALL",
        "proxy_pass http://app01:8080/;\nfastcgi_pass unix:/run/php/a.sock;\nserver_tokens off;",
        "ssl_certificate_key /etc/ssl/private/a.key;\nallow 2001:db8::/32;\nallow fe80::1;",
        "ssl_ciphers HIGH:!PSK:!RC4;\nuser=www-data:www-data\nPin: release a=stable",
        "password_encryption = scram-sha-256\npassword_file = /opt/a\nPASS_MAX_DAYS\t99999",
        "password = ''\ntoken: ${TOKEN}\nsecret: '{{ vault }}'\n$a['pass'] = $dbpass;\npwd=",
        "password:\n  minimum: 12\nsecret {\n  size 5\n}",
        "fields = ['user', 'password', 'email']",
        "# The password of the user.\n# password: what the user types\n# <user> <password> <host>",
        "Jan  2 03:04:05 a sshd[7]: Failed password for root from ::1 port 22 ssh2",
        "Jan  2 03:04:05 a sudo: bob : 3 incorrect password attempts ; PWD=/data ; USER=root",
        "Jan  2 03:04:05 a app[7]: cannot renew token: connection refused",
        "Jan  2 03:04:05 a passwd[7]: pam_unix(passwd:chauthtok): password changed for bob",
        "Send me the password reset link before the token expires.",
        "cat: /etc/passwd: Permission denied",
        "https://a.test:8443/@bob mailto:bob@a.test ssh://git@a.test:22/a",
        "mysql --password --host a; mkdir -p a",
        'FATAL:  password authentication failed for user "bob"',
        "-----BEGIN PRIVATE KEY-----\nJan  2 03:04:05 a sshd[7]: Accepted publickey",
    ],
)
def test_what_only_speaks_of_secrets_is_left(text):
    assert masked(text) == text


@pytest.mark.parametrize("opening", ['"""', "['", "[[", "<<A"])
def test_an_entry_of_a_log_cannot_hide_the_next(opening):
    later = "Jan  2 03:04:06 a sshd[7]: Accepted publickey for root"
    assert later in masked(f"Jan  2 03:04:05 a sshd[7]: Invalid user token={opening}\n{later}")


@pytest.mark.parametrize(
    "words",
    [
        ["app", "--password", HARD, "keep"],
        ["app", f"--password={HARD}", "keep"],
        ["app", "--password", "plum' \"tree\nplum", "keep"],
        ["java", "-Djavax.net.ssl.keyStorePassword=plum", "keep"],
        ["/usr/bin/mysqldump", f"-p{HARD}", "keep"],
        ["curl", "-su", f"me:{HARD}", "keep"],
        ["sh", "-c", f"mysql -p'{HARD}' keep"],
        ["app --token plum keep"],
    ],
)
def test_an_argument_is_masked_whole(words):
    safe = masked_command(words)
    assert not re.search("plum|tree", safe) and "keep" in safe


@pytest.mark.parametrize(
    "name",
    [
        *("ppp/chap-secrets", "nginx/.htpasswd", "pgbouncer/userlist.txt", "app/db_password"),
        *("postfix/sasl_passwd", "app/api-token", "samba/.smbcreds", "rabbitmq/.erlang.cookie"),
    ],
)
def test_a_file_whose_secrets_have_no_names_is_held_back_whole(name):
    assert held_back(f"/etc/{name}")


@pytest.mark.parametrize(
    "piece",
    [
        *("pass", "password ", "key=a ", "password='", "<password>", "://a:", "curl ", " "),
        *("password:\n ", "password=<<A\n", "password=['", "token:\n\n", "a:b", "'password',"),
        *("<key><![CDATA[", "key=<<a1bcdefg\n"),
    ],
)
def test_repetitive_text_is_masked_like_any_other(piece):
    """Rules that look at the rest of the text again from each name would not finish."""
    assert "plum" not in masked("password=plum\n" + piece * (200_000 // len(piece)))
