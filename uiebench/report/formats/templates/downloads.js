// A figure's link takes its picture when clicked, so that the page holds each picture once.
document.addEventListener("click", (event) => {
  const link = event.target.closest("figure a[download]");
  if (link) link.href = link.closest("figure").querySelector("img").src;
});
