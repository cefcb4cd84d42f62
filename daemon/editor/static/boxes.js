// A box is [x, y, width, height] in millimetres, as in exam.json.

export const rounded = (box) => box.map((value) => Math.round(value * 100) / 100);
export const spanning = ([x1, y1], [x2, y2]) => [
  Math.min(x1, x2),
  Math.min(y1, y2),
  Math.abs(x2 - x1),
  Math.abs(y2 - y1),
];
export const centre = ([x, y, width, height]) => [x + width / 2, y + height / 2];
export const holds = ([x, y, width, height], [px, py]) => px >= x && px <= x + width && py >= y && py <= y + height;
export const moved = ([x, y, width, height], dx, dy) => rounded([x + dx, y + dy, width, height]);
export const corners = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x, y + height],
  [x + width, y + height],
];

export function around(boxes) {
  const points = boxes.flatMap(corners);
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return rounded(spanning([Math.min(...xs), Math.min(...ys)], [Math.max(...xs), Math.max(...ys)]));
}

/** The box cut into equal cells, row by row. */
export function cells([x, y, width, height], rows, columns) {
  const cell = (row, column) =>
    rounded([x + (column * width) / columns, y + (row * height) / rows, width / columns, height / rows]);
  return Array.from({ length: rows }, (_, row) => Array.from({ length: columns }, (_, column) => cell(row, column)));
}
