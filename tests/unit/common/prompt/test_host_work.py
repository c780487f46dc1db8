import pytest

from zino_common.prompt.host_work import goes_on, kind_of


@pytest.mark.parametrize(
    ("request_", "kind"),
    [
        ("nginx won't start, fix it", "repair"),
        ("The backup hasn't run for days.", "repair"),
        ("apt is broken", "repair"),
        ("Nobody can reach wiki.office.lan any more. The key hasn't changed.", "repair"),
        ("Why is the site down?", "explain"),
        ("The database keeps crashing. Don't change anything yet.", "explain"),
        ("Run /opt/a/b as a service, as the user www-data.", "service"),
        ("Have /usr/local/bin/sweep run every night at 2.", "timer"),
        ("Please set up dnsmasq for the office.", "install"),
        ("Which services have failed?", None),
        ("How do I fix a 502 in nginx?", None),
        ("My car won't start, fix it.", None),
        ("Fix the error in server.py.", None),
        ("One of the unit tests broke. Fix the code.", None),
        ("Each night, see whether any service has failed.", None),
        ("Remind me to fix the server tomorrow.", None),
        ("disk full", "repair"),
        ("docker wont start", "repair"),
        ("nginx fails with an error in nginx.conf, fix it", "repair"),
        ("nginx is down, fix it but don't touch the database", "repair"),
        ("Every time I reboot, nginx fails to start.", "repair"),
        ("Is nginx down? If so restart it.", "repair"),
        ("Find out why the backup failed and correct it", "repair"),
        ("Mail isn't going out. Can you help?", "repair"),
        ("nginx is down. What happened?", "explain"),
        ("postgres crashed. Do not make any changes.", "explain"),
        ("Why is the site down? I'll fix it myself.", "explain"),
        ("Why did certbot fail to renew the certificate?", "explain"),
        ("Create a systemd service for /opt/app/run.sh", "service"),
        ("Every night at 2, run /opt/a/backup.sh and log errors", "timer"),
        ("Install fail2ban to block failed ssh logins", "install"),
        ("Serve /srv/docs as docs.example.org.", "install"),
        ("Can you list the failed services?", None),
        ("Search the logs for errors", None),
        ("Convert 500 ml to US units", None),
        ("FYI the staging server is down until Friday", None),
        ("Uninstall apache, we don't use it any more", None),
        ("Add a user to postgres", None),
        ("I don't want to install nginx", None),
        ("Make a list of each file in /var/log", None),
        ("Turn off the nightly run of /opt/x/backup", None),
    ],
)
def test_work_on_the_host_is_told_from_other_requests(request_, kind):
    assert kind_of(request_, None) == kind


def test_only_a_message_with_nothing_of_its_own_goes_on_with_the_last():
    assert all(map(goes_on, ["yes, fix it please", "Go ahead.", "ok apply plan A", "still down!"]))
    assert not any(map(goes_on, ["", "ok", "No, don't fix it.", "Yes, and restart redis."]))
