// Not a module, so that it runs before the first paint.
document.documentElement.dataset.theme = localStorage.getItem("zino.v1.theme") ?? "system";
