(() => {
  const part = (name) => document.getElementById(`slider-${name}`);
  const { sets, files, opacity } = JSON.parse(part("data").textContent);
  const set = () => sets[part("set").selectedIndex];
  const scene = () => set().scenes[part("scene").selectedIndex];
  const enhanced = () => scene().tiles.slice(1).filter((tile) => files[tile.picture]);

  function offer(select, titles) {
    const before = select.value;
    select.replaceChildren(...titles.map((title) => new Option(title, title)));
    select.selectedIndex = Math.max(0, titles.indexOf(before));
  }

  function add(parent, tag, attributes) {
    const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }

  function drawOverlay(svg, overlay, { dashed, masked }) {
    const [width, height] = scene().size;
    if (masked && files[overlay.mask]) {
      const filter = "url(#black-is-clear)";
      add(svg, "image", { href: files[overlay.mask], width, height, opacity, filter, preserveAspectRatio: "none" });
    }
    for (const [left, top, right, bottom, label, score] of overlay.boxes) {
      const { name, colour } = set().classes[label];
      const [x, y] = [left * width, top * height];
      const size = { width: (right - left) * width, height: (bottom - top) * height };
      add(svg, "rect", { x, y, ...size, stroke: colour, class: dashed ? "label" : "prediction" });
      if (dashed) continue;
      const font = Math.max(width, height) / 55;
      const place = { x: x + font / 4, y: Math.max(font, y - font / 3), "font-size": font };
      add(svg, "text", place).textContent = `${name} ${score.toFixed(2)}`;
    }
  }

  function drawSide(svg, caption, tile) {
    const { size: [width, height], truth } = scene();
    svg.replaceChildren();
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    add(svg, "image", { href: files[tile.picture], width, height, preserveAspectRatio: "none" });
    const predicted = part("predictions").checked && tile.overlay;
    if (part("labels").checked && truth) drawOverlay(svg, truth, { dashed: true, masked: !predicted });
    if (predicted) drawOverlay(svg, tile.overlay, { dashed: false, masked: true });
    caption.textContent = [
      tile.enhancer,
      tile.failed && "failed",
      tile.score != null && `${set().metric} ${(100 * tile.score).toFixed(1)}`,
      tile.seed != null && `seed ${tile.seed}`,
      tile.q_index != null && `Q-index ${tile.q_index.toFixed(2)}`,
    ].filter(Boolean).join(", ");
  }

  function draw() {
    const [width, height] = scene().size;
    part("frame").style.setProperty("--shape", width / height);
    drawSide(part("before"), part("left"), scene().tiles[0]);
    drawSide(part("after"), part("right"), enhanced()[part("arm").selectedIndex]);
  }

  function chooseScene() {
    offer(part("arm"), enhanced().map((tile) => tile.enhancer));
    draw();
  }

  const hasBoxes = () => set().scenes.some((each) => each.truth?.boxes.length);

  function chooseSet() {
    offer(part("scene"), set().scenes.map((each) => each.title));
    part("note").textContent = set().note;
    part("legend").replaceChildren(...set().classes.map(({ name, colour }) => {
      const entry = document.createElement("span");
      entry.appendChild(document.createElement("i")).style.background = colour;
      entry.append(name);
      return entry;
    }));
    for (const name of ["predictions", "labels"]) part(name).parentElement.hidden = !scene().truth;
    part("labels").checked = hasBoxes();
    part("predictions").checked = true;
    chooseScene();
  }

  // Dashed boxes can lie under solid ones, but one mask would hide another.
  for (const [name, other] of [["predictions", "labels"], ["labels", "predictions"]]) {
    part(name).addEventListener("change", () => {
      if (part(name).checked && !hasBoxes()) part(other).checked = false;
      draw();
    });
  }
  const move = () => part("stage").style.setProperty("--split", `${part("position").value}%`);
  part("position").addEventListener("input", move);
  part("set").addEventListener("change", chooseSet);
  part("scene").addEventListener("change", chooseScene);
  part("arm").addEventListener("change", draw);
  offer(part("set"), sets.map((each) => each.title));
  chooseSet();
  move();
})();
