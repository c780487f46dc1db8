"""Paths and uses of the server that server.sh sets up, for faults to share."""

SHOP_SITE = "/etc/nginx/sites-available/shop"
BLOG_SITE = "/etc/nginx/sites-available/blog"

SITES_WORK = (
    "soon says 'tea shop' get http://shop.example.test/\n"
    "soon says 'Notes on tea' get http://blog.example.test/"
)
HTTPS_WORKS = "soon says 'tea shop' get https://shop.example.test/"
API_WORKS = "soon says healthy get http://shop.example.test/api/health"
# 28 is curl's status for no answer at all. A port that the firewall lets through would refuse.
FIREWALL_HOLDS = "from_outside sh -c 'curl -s --max-time 0.5 http://192.0.2.1:6379/; test $? = 28'"
