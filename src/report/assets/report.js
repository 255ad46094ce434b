// The file names no folder, so a run can be moved. Opened from disk, it points its commands at where it now is.
if (location.protocol === "file:" && !location.host) {
  const path = decodeURIComponent(new URL(".", location.href).pathname);
  const folder = path.replace(/^\/(?=[A-Za-z]:\/)/, "");
  const word = /^[\w./-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
  for (const run of document.querySelectorAll(".command .run")) run.textContent = word;
  document.getElementById("where")?.remove();
}
