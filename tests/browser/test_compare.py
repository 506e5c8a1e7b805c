from harness import photos
from harness.drawing import encode
from PIL import Image


def test_two_photos_are_compared(page, client, save, film):
    (first, second), (other, _) = photos.albums_or_portraits(client, 2, 2)
    page.open(client)
    page.click("Two photos")
    page.upload("Choose the first", save("first.jpg", first))
    page.upload("Choose the second", save("second.jpg", second))
    page.sees("The same person")
    page.until(lambda: len(page.boxes(".box.known")) == 2)
    page.review("photo-pair")

    page.upload("Choose the second", save("other.jpg", other))
    page.sees("Not shown to be the same person")
    film(photos.scene((640, 480), (photos.opened(other), 320, 240, 200)))
    page.click("Use the camera")
    page.click("Take a picture")
    page.sees("The same person")

    page.expect_refusal(422)
    page.upload("Choose the second", save("wall.png", encode(Image.new("RGB", (99, 99), "grey"))))
    page.sees("shows no face")
